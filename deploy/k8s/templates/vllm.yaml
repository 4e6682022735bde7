{{- /* A Deployment of its own, with none of our images in it, so that upgrading those does not reload its weights. */}}
{{- if eq .Values.llm.engine "vllm" }}
{{- $own := .Values.vllm }}
{{- $model := .Values.llm.model }}
{{- $folder := hasPrefix "/" $model | ternary $model (printf "/models/vllm/%s" (replace "/" "--" $model)) }}
{{- $pod := dict "root" $ "component" "vllm" "own" $own "gpu" true "models" true "env" (include "myra.env.vllm" $) }}
{{- $_ := set $pod "image" (list (printf "%s:%s" $own.image.repository $own.image.tag) $own.image.digest | compact | join "@" | quote) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "myra.metadata" (list $ "vllm") | nindent 2 }}
spec:
  replicas: {{ int $own.replicas }}
  {{- include "myra.rollout" $pod | nindent 2 }}
  template:
    metadata:
      labels:
        {{- include "myra.pod.labels" $pod | nindent 8 }}
      {{- with $own.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "myra.pod.spec" $pod | nindent 6 }}
      terminationGracePeriodSeconds: 100
      initContainers:
        - name: wait-for-models
          command: [sh, -c, 'trap exit TERM; until [ -d "$0" ]; do echo "Waiting for $0"; sleep 5; done', {{ quote $folder }}]
          {{- include "myra.container" $pod | nindent 10 }}
          resources: {{ toJson $own.resources }}
      containers:
        - name: vllm
          command: [vllm, serve]
          args:
            - {{ quote $folder }}
            - --served-model-name=myra
            - {{ printf "--host=%s" .Values.listenAddress | quote }}
            - --port={{ include "myra.port" "vllm" }}
            - --gpu-memory-utilization={{ $own.gpuShare }}
            - --max-model-len={{ int $own.contextTokens }}
            - --tensor-parallel-size={{ int $own.gpus }}
            - --enable-prefix-caching
            - --language-model-only
            - --disable-uvicorn-access-log
            {{- if include "myra.hasMtls" $ }}
            - --ssl-certfile=/etc/myra-mtls/tls.crt
            - --ssl-keyfile=/etc/myra-mtls/tls.key
            - --ssl-ca-certs=/etc/myra-mtls/ca.crt
            {{- /* ssl.CERT_REQUIRED */}}
            - --ssl-cert-reqs=2
            - --enable-ssl-refresh
            {{- end }}
            {{- if hasPrefix "mistralai/" $model }}
            - --enable-auto-tool-choice
            - --tool-call-parser=mistral
            {{- end }}
            {{- range $own.args }}
            - {{ kindIs "string" . | ternary . (toJson .) | quote }}
            {{- end }}
          {{- include "myra.container" $pod | nindent 10 }}
          {{- include "myra.resources" (list $pod (int $own.gpus)) | nindent 10 }}
          ports:
            - {name: http, containerPort: {{ include "myra.port" "vllm" }}}
          startupProbe:
            {{- include "myra.vllmProbe" $ | nindent 12 }}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            {{- include "myra.vllmProbe" $ | nindent 12 }}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            {{- include "myra.vllmProbe" $ | nindent 12 }}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              {{- /* Every reply has a connection of its own, so new ones go elsewhere while the last ones end. */}}
              sleep: {seconds: 60}
{{- end }}

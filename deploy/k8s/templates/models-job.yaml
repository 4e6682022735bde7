{{- /* Not a hook: its claim is made with the release, and the services wait for their models themselves. */}}
{{- if ne .Values.models.source "volume" }}
{{- $fromHub := eq .Values.models.source "hub" }}
{{- $pod := dict "root" $ "component" "models" "own" .Values.models.job "models" true "ca" (and $fromHub .Values.models.hub.useTrustedCa) "env" (include "myra.env.job" $) }}
{{- $_ := set $pod "image" (include "myra.image" (list $ (ternary "pull" "models" $fromHub))) }}
{{- $spec := include "myra.pod.spec" $pod }}
{{- $container := include "myra.container" $pod }}
{{- /* A Job cannot be changed, so each revision has a new one. */}}
{{- $suffix := list .Release.Revision $spec $container $pod.own.resources | toJson | sha256sum | trunc 8 }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "myra.metadata" (list $ (printf "models-%s" $suffix) "models") | nindent 2 }}
spec:
  backoffLimit: 6
  template:
    metadata:
      labels:
        {{- include "myra.pod.labels" $pod | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- $spec | nindent 6 }}
      containers:
        - name: models
          command: {{ ternary "[myra-voice, models, pull]" "[myra-voice, models, copy, /bundle]" $fromHub }}
          {{- $container | nindent 10 }}
          resources: {{ toJson $pod.own.resources }}
{{- end }}

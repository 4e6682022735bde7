apiVersion: v1
kind: Service
metadata:
  {{- include "myra.metadata" (list $ "gateway") | nindent 2 }}
  {{- with .Values.gateway.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector:
    {{- include "myra.selector" (list $ "gateway") | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.gateway.service.port }}, targetPort: http{{ if .Values.gateway.tlsSecret }}, appProtocol: https{{ end }}}
{{- if include "myra.hasMtls" $ }}
---
# For `helm test`. The replicas call each other by address.
apiVersion: v1
kind: Service
metadata:
  {{- include "myra.metadata" (list $ "replicas" "gateway") | nindent 2 }}
spec:
  selector:
    {{- include "myra.selector" (list $ "gateway") | nindent 4 }}
  ports:
    - {name: replica, port: {{ include "myra.port" "replica" }}, targetPort: replica}
{{- end }}
{{- /* Headless: the gateway learns each pod's address, and spreads its calls itself. */}}
{{- range list "asr" "tts" "llm" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "myra.metadata" (list $ .) | nindent 2 }}
spec:
  clusterIP: None
  {{- /* gRPC checks each pod's health itself, and would wait for up to two minutes after a name with no address. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "myra.selector" (list $ .) | nindent 4 }}
  ports:
    - {name: grpc, port: {{ include "myra.port" . }}, targetPort: grpc}
{{- end }}
{{- if eq .Values.llm.engine "vllm" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "myra.metadata" (list $ "vllm") | nindent 2 }}
spec:
  selector:
    {{- include "myra.selector" (list $ "vllm") | nindent 4 }}
  ports:
    - {name: {{ include "myra.hasMtls" $ | empty | ternary "http" "https" }}, port: {{ include "myra.port" "vllm" }}, targetPort: http}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "myra.metadata" (list $ "metrics") | nindent 2 }}
spec:
  clusterIP: None
  {{- /* A pod that is unwell or draining is the one to watch. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "myra.release" $ | nindent 4 }}
  ports:
    - {name: metrics, port: {{ include "myra.port" "metrics" }}, targetPort: metrics}

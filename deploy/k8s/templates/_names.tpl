{{/* Most templates take (list $ COMPONENT). */}}

{{- define "myra.name" -}}
{{ contains "myra" .Release.Name | ternary .Release.Name (printf "%s-myra" .Release.Name) }}
{{- end }}

{{- define "myra.release" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "myra.selector" -}}
{{ include "myra.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "myra.metadata" -}}
{{- $ := first . -}}
name: {{ include "myra.name" $ }}-{{ index . 1 }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "myra.selector" (list $ (last .)) | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end }}

{{- define "myra.image" -}}
{{- $ := first . -}}
{{- $image := $.Values.image -}}
{{- $reference := printf "%s/%s:%s" (trimSuffix "/" $image.registry) (last .) ($image.tag | default $.Chart.AppVersion) -}}
{{ list $reference (get ($image.digests | default dict) (last .)) | compact | join "@" | quote }}
{{- end }}

{{- define "myra.port" -}}
{{ get (dict "gateway" 8080 "asr" 50051 "tts" 50052 "llm" 50053 "vllm" 8000 "replica" 8180 "metrics" 9090) . }}
{{- end }}

{{/*
Absolute. For a short name, gRPC goes on asking for an IPv6 address outside the cluster, and waits for a DNS server that
an air gap may not have.
*/}}
{{- define "myra.address" -}}
{{- $ := first . -}}
{{ include "myra.name" $ }}-{{ last . }}.{{ $.Release.Namespace }}.svc.{{ trimSuffix "." $.Values.clusterDomain }}.:{{ include "myra.port" (last .) }}
{{- end }}

{{/* The Secret and the key that hold the first admin's token, as YAML. */}}
{{- define "myra.adminSecret" -}}
{{- $admin := .Values.admin -}}
name: {{ $admin.existingSecret | default (printf "%s-admin" (include "myra.name" .)) | quote }}
key: {{ empty $admin.existingSecret | ternary "token" $admin.existingSecretKey | quote }}
{{- end }}

{{/* The same for the keys that encrypt tools' secrets. */}}
{{- define "myra.keySecret" -}}
{{- $given := .Values.secretKey | default dict -}}
name: {{ $given.existingSecret | default (printf "%s-secret-key" (include "myra.name" .)) | quote }}
key: {{ empty $given.existingSecret | ternary "" $given.existingSecretKey | default "key" | quote }}
{{- end }}

{{/* The labels that pick this release's series in Prometheus. */}}
{{- define "myra.series" -}}
namespace="{{ .Release.Namespace }}",job="{{ include "myra.name" . }}-metrics"
{{- end }}

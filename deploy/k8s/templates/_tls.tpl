{{/* These values may be missing, since `helm upgrade --reuse-values` takes no new defaults. */}}

{{- define "myra.hasMtls" -}}
{{ if dig "enabled" true (.Values.mtls | default dict) }}true{{ end }}
{{- end }}

{{- define "myra.hasCertManager" -}}
{{ if dig "certManager" "enabled" false (.Values.mtls | default dict) }}true{{ end }}
{{- end }}

{{- define "myra.mtlsSecret" -}}
{{- $own := printf "%s-%s" (include "myra.name" .) (include "myra.hasCertManager" . | empty | ternary "mtls" "mtls-issued") -}}
{{ dig "existingSecret" "" (.Values.mtls | default dict) | default $own }}
{{- end }}

{{/* The release's own, so that another's certificate from the same authority is refused. */}}
{{- define "myra.mtlsName" -}}
{{ dig "name" "" (.Values.mtls | default dict) | default (printf "%s.%s.myra-voice.internal" (include "myra.name" .) .Release.Namespace) }}
{{- end }}

{{- define "myra.env.mtls" -}}
{{- if include "myra.hasMtls" . }}
MYRA_MTLS_DIR: /etc/myra-mtls
MYRA_MTLS_NAME: {{ include "myra.mtlsName" . | quote }}
{{- else }}
MYRA_ALLOW_PLAINTEXT: true
{{- end }}
{{- end }}

{{/* Takes a pod's dict, and gives the Secrets that it mounts, by the names of their volumes. */}}
{{- define "myra.tlsVolumes" -}}
{{- $mtls := include "myra.hasMtls" .root }}
{{- $https := .root.Values.gateway.tlsSecret }}
{{- if and $mtls (ne .component "models") }}
mtls: {secretName: {{ include "myra.mtlsSecret" .root | quote }}}
{{- end }}
{{- if and $https (eq .component "gateway") }}
https: {secretName: {{ quote $https }}}
{{- else if and $https (eq .component "test") (not $mtls) }}
https: {secretName: {{ quote $https }}, items: [{key: tls.crt, path: tls.crt}]}
{{- end }}
{{- end }}

{{/* A kubelet has no certificate, so with mutual TLS the pod asks vLLM itself. */}}
{{- define "myra.vllmProbe" -}}
{{- if include "myra.hasMtls" . -}}
{{- $host := get (dict "0.0.0.0" "127.0.0.1" "::" "::1") .Values.listenAddress | default .Values.listenAddress -}}
exec:
  command: [python3, -c, {{ .Files.Get "files/vllm_health.py" | toJson }}, /etc/myra-mtls, {{ quote $host }}, "{{ include "myra.port" "vllm" }}"]
{{- else -}}
httpGet: {path: /health, port: http}
{{- end }}
{{- end }}

{{/*
A mark that changes with the database's password and tells nothing of it: anyone who can list pods could test guesses
against a hash.
*/}}
{{- define "myra.passwordMark" -}}
{{- $name := include "myra.name" . -}}
{{- $stored := lookup "v1" "Secret" .Release.Namespace (printf "%s-database" $name) | dig "data" "password" "" | b64dec -}}
{{- $mark := lookup "apps/v1" "Deployment" .Release.Namespace (printf "%s-gateway" $name) | dig "spec" "template" "metadata" "annotations" "myra-voice/password-change" "" -}}
{{ eq $stored .Values.database.postgresql.password | ternary $mark "" | default (randAlphaNum 12) }}
{{- end }}

{{- if not .Values.admin.existingSecret }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (printf "%s-admin" (include "myra.name" $)) | dig "data" "token" "" | b64dec }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "myra.metadata" (list $ "admin" "gateway") | nindent 2 }}
  annotations:
    {{- /* The database outlives the release, and knows no other token. */}}
    helm.sh/resource-policy: keep
data:
  token: {{ .Values.admin.token | default "" | trim | default $kept | default (printf "myra_%s" (randAlphaNum 43)) | b64enc | quote }}
{{- end }}
{{- if not (dig "existingSecret" "" (.Values.secretKey | default dict)) }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (printf "%s-secret-key" (include "myra.name" $)) | dig "data" "key" "" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "myra.metadata" (list $ "secret-key" "gateway") | nindent 2 }}
  annotations:
    {{- /* The database outlives the release, and its tools' secrets cannot be read without this. */}}
    helm.sh/resource-policy: keep
{{- /* `helm template` cannot look the key up. Applying its new one must fail, and not lose those secrets. */}}
immutable: true
data:
  key: {{ $kept | default (randAlphaNum 43 | b64enc) | quote }}
{{- end }}
{{- if and (eq .Values.database.type "postgresql") .Values.database.postgresql.password }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "myra.metadata" (list $ "database" "gateway") | nindent 2 }}
data:
  password: {{ b64enc .Values.database.postgresql.password | quote }}
{{- end }}
{{- with .Values.trustedCa.pem }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "myra.metadata" (list $ "trusted-ca") | nindent 2 }}
data:
  ca.crt: {{ trimPrefix "\ufeff" . | quote }}
{{- end }}

{{- $cache := .Values.models.cache }}
{{- if not $cache.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "myra.metadata" (list $ "models") | nindent 2 }}
spec:
  accessModes: [{{ $cache.accessMode }}]
  {{- with $cache.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ $cache.size }}}
{{- end }}
{{- $sqlite := .Values.database.sqlite }}
{{- if and (eq .Values.database.type "sqlite") (not $sqlite.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "myra.metadata" (list $ "data" "gateway") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $sqlite.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ $sqlite.size }}}
{{- end }}

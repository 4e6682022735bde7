{{- $cache := .Values.models.cache }}
{{- if not $cache.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "myra.metadata" (list $ "models") | nindent 2 }}
  annotations:
    {{- /* The pod of `helm test` outlives the release, and would hold a deleted claim that no new pod could use. */}}
    helm.sh/resource-policy: keep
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

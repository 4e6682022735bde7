{{- $monitoring := .Values.monitoring }}
{{- $series := include "myra.series" $ }}
{{- if $monitoring.enabled }}
{{- $metadata := merge (include "myra.metadata" (list $ "monitoring") | fromYaml) (dict "labels" ($monitoring.labels | default dict)) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "myra.selector" (list $ "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: component
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml"
    | replace "$release" $series
    | replace "$slow_answer_s" (toJson $monitoring.slowAnswerSeconds)
    | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" }}
{{- $panels := list }}
{{- range $index, $panel := .Files.Get "files/panels.yaml" | replace "$release" $series | fromYamlArray }}
{{- $targets := list }}
{{- range $legend, $query := $panel.queries }}
{{- $targets = append $targets (dict "refId" (printf "%c" (add 65 (len $targets))) "expr" $query "legendFormat" $legend) }}
{{- end }}
{{- $panels = append $panels (dict
  "id" (add1 $index)
  "type" "timeseries"
  "title" $panel.title
  "datasource" $source
  "gridPos" (dict "x" (mul (mod $index 3) 8) "y" (mul (div $index 3) 8) "w" 8 "h" 8)
  "fieldConfig" (dict "defaults" (dict "unit" $panel.unit "min" 0) "overrides" list)
  "targets" $targets
) }}
{{- end }}
{{- $dashboard := dict
  "uid" (printf "myra-%s" (sha256sum $series | trunc 12))
  "title" (printf "myra-voice (%s/%s)" .Release.Namespace .Release.Name)
  "schemaVersion" 39
  "refresh" "30s"
  "time" (dict "from" "now-6h" "to" "now")
  "templating" (dict "list" (list (dict "name" "datasource" "type" "datasource" "query" "prometheus")))
  "panels" $panels
}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge (include "myra.metadata" (list $ "dashboard") | fromYaml) (dict "labels" $monitoring.dashboard.labels) | toYaml | nindent 2 }}
data:
  {{- /* Grafana's sidecar puts every release's file into one folder. */}}
  {{ .Release.Namespace }}-{{ include "myra.name" $ }}.json: |
    {{- toPrettyJson $dashboard | nindent 4 }}
{{- end }}

{{- $metrics := dict "gateway" "aig_voice_sessions_open" "asr" "myra_asr_open_streams" "tts" "myra_tts_active_clips" "llm" "myra_llm_active_replies" }}
{{- range $component := list "gateway" "asr" "tts" "llm" (eq .Values.llm.engine "vllm" | ternary "vllm" "") | compact }}
{{- $scaling := (get $.Values $component).autoscaling | default dict }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "myra.metadata" (list $ $component) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "myra.selector" (list $ $component) | nindent 6 }}
{{- if $scaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "myra.metadata" (list $ $component) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "myra.name" $ }}-{{ $component }}}
  minReplicas: {{ int $scaling.minReplicas }}
  maxReplicas: {{ int $scaling.maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric: {name: {{ get $metrics $component }}}
        target: {type: AverageValue, averageValue: {{ toJson $scaling.target | quote }}}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
{{- end }}
{{- end }}

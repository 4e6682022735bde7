{{- /* The TTS image has a voice to ask the question with. */}}
{{- if .Values.tts.voices.en }}
{{- $pod := dict "root" $ "component" "test" "own" (pick .Values.tts "nodeSelector" "tolerations") "models" true }}
{{- $_ := set $pod "env" (include "myra.env.test" $) }}
{{- $_ := set $pod "image" (include "myra.image" (list $ "tts")) }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "myra.metadata" (list $ "test") | nindent 2 }}
    myra-voice/mounts-models: "true"
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 280
  {{- include "myra.pod.spec" $pod | nindent 2 }}
  containers:
    - name: conversation
      command: [myra-voice, talk, --say, "What is the capital of France?", --out, /tmp/answer.mp3]
      {{- include "myra.container" $pod | nindent 6 }}
      resources:
        requests: {cpu: 100m, memory: 512Mi}
        limits: {cpu: 1, memory: 1Gi}
{{- end }}

{{- with .Values.ingress }}
{{- if .enabled }}
{{- /* A session lasts 600 s, and the gateway may have nothing to say in all that time. A reply that is not streamed is silent for minutes too. */}}
{{- $timeouts := dict
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "660"
  "nginx.ingress.kubernetes.io/proxy-send-timeout" "660"
  "nginx.org/proxy-read-timeout" "660s"
  "nginx.org/proxy-send-timeout" "660s"
  "nginx.org/websocket-services" (printf "%s-gateway" (include "myra.name" $))
  "haproxy.org/timeout-server" "660s"
  "haproxy.org/timeout-tunnel" "660s"
  "haproxy-ingress.github.io/timeout-server" "660s"
  "haproxy-ingress.github.io/timeout-tunnel" "660s"
}}
{{- /* Above the gateway's own limit, so that the refusal is its own. Events must pass as they are written, and an upload must not be spooled to the controller's disk. */}}
{{- $bodies := dict
  "nginx.ingress.kubernetes.io/proxy-body-size" "72m"
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.org/client-max-body-size" "72m"
  "nginx.org/proxy-buffering" "False"
}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "myra.metadata" (list $ "gateway") | nindent 2 }}
  annotations:
    {{- merge dict (.annotations | default dict) $timeouts $bodies | toYaml | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - hosts: [{{ quote .host }}]
      secretName: {{ quote .tlsSecret }}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "myra.name" $ }}-gateway
                port: {name: http}
{{- end }}
{{- end }}

{{- with .Values.ingress }}
{{- if .enabled }}
{{- /* A session may be silent for its 600 s, and a transcription until it has heard a file of an hour. The gateway has deadlines of its own. */}}
{{- $timeouts := dict
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "3660"
  "nginx.ingress.kubernetes.io/proxy-send-timeout" "3660"
  "nginx.org/proxy-read-timeout" "3660s"
  "nginx.org/proxy-send-timeout" "3660s"
  "nginx.org/websocket-services" (printf "%s-gateway" (include "myra.name" $))
  "haproxy.org/timeout-server" "3660s"
  "haproxy.org/timeout-tunnel" "3660s"
  "haproxy-ingress.github.io/timeout-server" "3660s"
  "haproxy-ingress.github.io/timeout-tunnel" "3660s"
}}
{{- /* Above the gateway's own limit, so that the refusal is its own. Events must pass as they are written, and an upload must not be spooled to the controller's disk. */}}
{{- $bodies := dict
  "nginx.ingress.kubernetes.io/proxy-body-size" "72m"
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.org/client-max-body-size" "72m"
  "nginx.org/proxy-buffering" "False"
}}
{{- $https := empty $.Values.gateway.tlsSecret | ternary dict (dict
  "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS"
  "nginx.org/ssl-services" (printf "%s-gateway" (include "myra.name" $))
  "haproxy.org/server-ssl" "true"
  "haproxy-ingress.github.io/backend-protocol" "h1-ssl"
) }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "myra.metadata" (list $ "gateway") | nindent 2 }}
  annotations:
    {{- merge dict (.annotations | default dict) $timeouts $bodies $https | toYaml | nindent 4 }}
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

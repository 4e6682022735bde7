{{- $mtls := .Values.mtls | default dict }}
{{- $name := include "myra.name" $ }}
{{- $peer := include "myra.mtlsName" $ }}
{{- if or (not (include "myra.hasMtls" $)) $mtls.existingSecret }}
{{- else if include "myra.hasCertManager" $ }}
{{- $issuer := $mtls.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "name" (printf "%s-mtls" $name) }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "myra.metadata" (list $ "self-signed" "mtls") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "myra.metadata" (list $ "mtls-authority" "mtls") | nindent 2 }}
spec:
  isCA: true
  commonName: myra-voice authority
  secretName: {{ $name }}-mtls-issued-authority
  duration: 87600h
  {{- /* With the same key, certificates from before and after its renewal trust each other. */}}
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "myra.metadata" (list $ "mtls") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-mtls-issued-authority}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "myra.metadata" (list $ "mtls") | nindent 2 }}
spec:
  secretName: {{ include "myra.mtlsSecret" $ }}
  dnsNames: [{{ quote $peer }}]
  usages: [digital signature, server auth, client auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ toJson $issuer }}
{{- else }}
{{- $keptAuthority := lookup "v1" "Secret" .Release.Namespace (printf "%s-mtls-authority" $name) | dig "data" dict }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (printf "%s-mtls" $name) }}
{{- $authority := dict }}
{{- if $keptAuthority }}
{{- $authority = buildCustomCert (get $keptAuthority "tls.crt") (get $keptAuthority "tls.key") }}
{{- else }}
{{- $authority = genCAWithKey "myra-voice authority" 3650 (genPrivateKey "ecdsa") }}
{{- end }}
{{- $data := dig "data" dict $kept }}
{{- if or (ne (get $data "ca.crt") (b64enc $authority.Cert)) (ne (dig "metadata" "annotations" "myra-voice/name" "" $kept) $peer) }}
{{- $new := genSignedCertWithKey "myra-voice" nil (list $peer) 3650 $authority (genPrivateKey "ecdsa") }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) }}
{{- end }}
---
# No pod mounts this one. It is kept so that a new certificate is trusted by the pods that still have the old one.
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "myra.metadata" (list $ "mtls-authority" "mtls") | nindent 2 }}
data:
  tls.crt: {{ b64enc $authority.Cert }}
  tls.key: {{ b64enc $authority.Key }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "myra.metadata" (list $ "mtls") | nindent 2 }}
  annotations:
    myra-voice/name: {{ quote $peer }}
data: {{ toJson $data }}
{{- end }}

{{- if and .Values.networkPolicy.enabled (include "jvmtap.hasDaemons" .) }}
{{- $policy := .Values.networkPolicy }}
{{- $sidecar := eq .Values.mode "sidecar" }}
{{- if and $sidecar (not (kindIs "bool" $policy.podsAreIsolated)) }}
  {{- fail "set networkPolicy.podsAreIsolated: true if another NetworkPolicy already limits what may reach these pods, and false if none does" }}
{{- end }}
{{- $low := min .Values.api.port .Values.metrics.port }}
{{- $high := max .Values.api.port .Values.metrics.port }}
{{- $name := include "jvmtap.name" . }}
{{- $isolation := include "jvmtap.isolation" . }}
{{- range $namespace := include "jvmtap.namespaces" . | fromYamlArray }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}{{ if $sidecar }}-{{ $isolation }}{{ end }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
spec:
  podSelector:
    matchLabels:
      jvmtap: {{ $name }}
      {{- if $sidecar }}
      jvmtap-policy: {{ $isolation }}
      {{- end }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toYaml $policy.from | nindent 8 }}
      ports:
        - port: {{ $low }}
        - port: {{ $high }}
    {{- if and $sidecar (not $policy.podsAreIsolated) }}
    # A pod that any policy selects refuses all that none allows, so the application's ports are listed.
    - ports:
        - protocol: UDP
        - protocol: SCTP
        {{- range list (list 1 (sub $low 1)) (list (add1 $low) (sub $high 1)) (list (add1 $high) 65535) }}
        {{- if le (first .) (last .) }}
        - port: {{ first . }}
          endPort: {{ last . }}
        {{- end }}
        {{- end }}
    {{- end }}
{{- end }}
{{- end }}

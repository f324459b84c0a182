{{- if include "jvmtap.hasDaemons" . }}
{{- $name := include "jvmtap.name" . }}
{{- range $namespace := include "jvmtap.namespaces" . | fromYamlArray }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    jvmtap: {{ $name }}
    app.kubernetes.io/name: {{ eq $.Values.mode "node" | ternary "jvmtap-node" "jvmtap" }}
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: {{ int $.Values.metrics.port | quote }}
spec:
  clusterIP: None
  # Pods that are not ready are the ones to examine.
  publishNotReadyAddresses: true
  selector:
    jvmtap: {{ $name }}
  ports:
    - name: grpc
      port: {{ int $.Values.api.port }}
    - name: http-metrics
      port: {{ int $.Values.metrics.port }}
{{- if $.Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      jvmtap: {{ $name }}
  endpoints:
    - port: http-metrics
      # The agent's namespace, pod and container are the JVM's, which a daemon's need not be.
      honorLabels: true
{{- end }}
{{- end }}
{{- end }}

{{- if and (eq .Values.mode "node") (not .Values.workload) }}
{{- $name := include "jvmtap.name" . }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
spec:
  selector:
    matchLabels:
      jvmtap: {{ $name }}
  template:
    metadata:
      labels:
        jvmtap: {{ $name }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: {{ .Values.architecture | quote }}
      tolerations:
        - operator: Exists
      containers:
        - {{ include "jvmtap.daemon" . | nindent 10 | trim }}
      volumes:
        - {{ include "jvmtap.nodeVolume" . | nindent 10 | trim }}
        {{- include "jvmtap.daemonVolumes" . | nindent 8 }}
{{- end }}

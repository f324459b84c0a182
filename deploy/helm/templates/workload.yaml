{{- with .Values.workload }}
{{ include "jvmtap.inject" (dict "manifests" . "chart" $) }}
{{- end }}

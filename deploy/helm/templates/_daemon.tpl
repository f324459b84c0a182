{{/* The name of the release's objects, and the value of the label "jvmtap" on pods with a daemon. */}}
{{- define "jvmtap.name" -}}
{{ contains "jvmtap" .Release.Name | ternary .Release.Name (print .Release.Name "-jvmtap") }}
{{- end }}

{{/* Not empty if this release has daemons. For nodes, a workload is rendered apart from them. */}}
{{- define "jvmtap.hasDaemons" -}}
{{ if or (eq .Values.mode "sidecar") (not .Values.workload) }}true{{ end }}
{{- end }}

{{/* The namespaces of the workload's pods as a YAML list, with "" for the release's own. */}}
{{- define "jvmtap.namespaces" -}}
{{- $namespaces := list }}
{{- with .Values.workload }}
  {{- range regexSplit "(?m)^---" (include "jvmtap.inject" (dict "manifests" . "chart" $)) -1 }}
    {{- if contains "name: jvmtap-agent" . }}
      {{- $namespaces = append $namespaces ((fromYaml .).metadata.namespace | default "") }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $namespaces | default (list "") | uniq | toYaml }}
{{- end }}

{{/* Each kind has a policy of its own, so that rendering one workload never opens or shuts another. */}}
{{- define "jvmtap.isolation" -}}
{{ .Values.networkPolicy.podsAreIsolated | toString | eq "false" | ternary "open" "isolated" }}
{{- end }}

{{/* What jvmtap's containers share. Requests equal limits, so that a pod keeps its QoS class. */}}
{{- define "jvmtap.container" -}}
{{- $memory := printf "%dMi" (add 32 (div (mul 3 .values.daemon.memoryMB) 2)) -}}
image: {{ required "set image to where you pushed the image that ./dev dist makes" .values.image | quote }}
securityContext:
  runAsUser: {{ int .uid }}
  runAsGroup: {{ int .values.daemon.gid }}
  runAsNonRoot: {{ ne (int .uid) 0 }}
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault
resources:
  {{- range list "requests" "limits" }}
  {{ . }}:
    cpu: {{ $.values.daemon.cpu | quote }}
    memory: {{ $memory }}
  {{- end }}
{{- end }}

{{/* The daemon's container. It has no probe, so that it can neither delay its pod nor make it unready. */}}
{{- define "jvmtap.daemon" -}}
{{- $env := dict
  "JVMTAP_HTTP" (printf "0.0.0.0:%d" (int .Values.metrics.port))
  "JVMTAP_MAX_MEMORY" (printf "%dMi" (int .Values.daemon.memoryMB))
  "JVMTAP_MAX_DISK" (printf "%dMi" (int .Values.daemon.diskMB)) }}
{{- if or .Values.api.secret .Values.api.trustNetwork }}
  {{- $_ := set $env "JVMTAP_LISTEN" (printf "0.0.0.0:%d" (int .Values.api.port)) }}
{{- end }}
{{- if .Values.daemon.exportVolume }}
  {{- $_ := set $env "JVMTAP_EXPORT_DIR" "/var/lib/jvmtap-export" }}
{{- end }}
{{- if .Values.api.secret }}
  {{- range $name, $file := dict "TLS_CERT" "tls.crt" "TLS_KEY" "tls.key" "READ_TOKEN_FILE" "token" }}
    {{- $_ := set $env (print "JVMTAP_" $name) (print "/etc/jvmtap/" $file) }}
  {{- end }}
{{- else if .Values.api.trustNetwork }}
  {{- $_ := set $env "JVMTAP_TRUST_NETWORK" "true" }}
{{- end -}}
name: jvmtap
{{ include "jvmtap.container" (dict "values" .Values "uid" (eq .Values.mode "node" | ternary 0 .Values.daemon.uid)) }}
env:
  {{- range $name, $value := mergeOverwrite $env .Values.daemon.env }}
  - name: {{ $name | quote }}
    value: {{ $value | quote }}
  {{- end }}
ports:
  - name: jvmtap-api
    containerPort: {{ int .Values.api.port }}
  - name: jvmtap-metrics
    containerPort: {{ int .Values.metrics.port }}
volumeMounts:
  - name: jvmtap
    mountPath: /run/jvmtap
  - name: jvmtap-data
    mountPath: /var/lib/jvmtap
  {{- if .Values.daemon.exportVolume }}
  - name: jvmtap-export
    mountPath: /var/lib/jvmtap-export
  {{- end }}
  {{- if .Values.api.secret }}
  - name: jvmtap-secret
    mountPath: /etc/jvmtap
    readOnly: true
  {{- end }}
{{- end }}

{{/* The volumes that only the daemon mounts. */}}
{{- define "jvmtap.daemonVolumes" -}}
- name: jvmtap-data
  emptyDir:
    sizeLimit: {{ mul 2 .Values.daemon.diskMB }}Mi
{{- with .Values.daemon.exportVolume }}
- name: jvmtap-export
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.api.secret }}
- name: jvmtap-secret
  secret:
    secretName: {{ . | quote }}
{{- end }}
{{- end }}

{{- define "jvmtap.nodeVolume" -}}
name: jvmtap
hostPath:
  path: /run/jvmtap
  type: DirectoryOrCreate
{{- end }}

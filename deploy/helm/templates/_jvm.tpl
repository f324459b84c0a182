{{/* Puts .option before what .container gives .variable, so that the application's own options win. */}}
{{- define "jvmtap.prepend" -}}
{{- $found := false }}
{{- range .container.env }}
  {{- if eq .name $.variable }}
    {{- if .valueFrom }}
      {{- fail (printf "container %s takes %s from valueFrom, so jvmtap cannot add to it: give it as a value" $.container.name .name) }}
    {{- end }}
    {{- $_ := set . "value" (print $.option " " (.value | default "") | trim) }}
    {{- $found = true }}
  {{- end }}
{{- end }}
{{- if not $found }}
  {{- $_ := set .container "env" (append .container.env (dict "name" .variable "value" .option)) }}
{{- end }}
{{- end }}

{{/* Changes .container so that its JVM loads .agent and tracks native memory. */}}
{{- define "jvmtap.jvm" -}}
{{- $container := .container }}
{{- with regexFind "-Xshare:dump|-XX:ArchiveClassesAtExit|-XX:[+](AutoCreateSharedArchive|RecordDynamicDumpInfo)" (toJson $container) }}
  {{- fail (printf "container %s has %s, with which a JVM may refuse to start with an agent: write the CDS archive when the image is built" $container.name .) }}
{{- end }}
{{- $env := list }}
{{- range $name, $path := dict "NAMESPACE" "metadata.namespace" "NODE" "spec.nodeName" "POD" "metadata.name" }}
  {{- $env = append $env (dict "name" (print "JVMTAP_" $name) "valueFrom" (dict "fieldRef" (dict "fieldPath" $path))) }}
{{- end }}
{{- $_ := set $container "env" (concat $env ($container.env | default list)) }}

{{- /* Setting JAVA_TOOL_OPTIONS anew would hide what the image or envFrom gives it. */}}
{{- $variable := "_JAVA_OPTIONS" }}
{{- range $container.env }}
  {{- if and (eq .name "JAVA_TOOL_OPTIONS") (not .valueFrom) }}{{ $variable = .name }}{{ end }}
{{- end }}

{{- $tracking := "-XX:NativeMemoryTracking=summary" }}
{{- if and .values.nativeMemoryTracking (not (contains "NativeMemoryTracking=" (toJson $container))) }}
  {{- if and $container.command (eq (base (first $container.command)) "java") }}
    {{- $_ := set $container "command" (concat (list (first $container.command) $tracking) (rest $container.command)) }}
  {{- else if ge (int .values.java) 11 }}
    {{- include "jvmtap.prepend" (dict "container" $container "option" $tracking
          "variable" (ge (int .values.java) 17 | ternary $variable "JDK_JAVA_OPTIONS")) }}
  {{- else }}
    {{- fail (printf "Java 8 takes %s only on its command line: put it there in container %s, or set agent.nativeMemoryTracking=false" $tracking $container.name) }}
  {{- end }}
{{- end }}
{{- include "jvmtap.prepend" (dict "container" $container "variable" $variable "option" .agent) }}
{{- end }}

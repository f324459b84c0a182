{{/* Appends .items to the list that .to has under .key. */}}
{{- define "jvmtap.extend" -}}
{{- $_ := set .to .key (concat (get .to .key | default list) .items) }}
{{- end }}

{{/* Changes .pod, which has metadata and spec, so that its JVMs are called .name and reach a daemon. */}}
{{- define "jvmtap.pod" -}}
{{- $values := .chart.Values }}
{{- $sidecar := eq $values.mode "sidecar" }}
{{- $spec := .pod.spec }}
{{- $metadata := merge (.pod.metadata | default dict) (dict "labels" dict "annotations" dict) }}
{{- $_ := set .pod "metadata" $metadata }}
{{- range $spec.volumes }}
  {{- if eq .name "jvmtap" }}{{ fail (print $.name " has jvmtap already: give the manifest as it was before") }}{{ end }}
{{- end }}
{{- /* On a node of another kind the init step would fail, and the application never start. */}}
{{- $arch := "kubernetes.io/arch" }}
{{- $_ := set $spec "nodeSelector" (merge ($spec.nodeSelector | default dict) (dict $arch $values.architecture)) }}
{{- $affinity := dig "affinity" "nodeAffinity" "requiredDuringSchedulingIgnoredDuringExecution" dict $spec | toJson }}
{{- if or (ne (get $spec.nodeSelector $arch) $values.architecture) (and (contains $arch $affinity) (not (contains $values.architecture $affinity))) }}
  {{- fail (printf "%s chooses its nodes' architecture, and jvmtap's image is for %s alone" .name $values.architecture) }}
{{- end }}

{{- $agentVolume := $sidecar | ternary "jvmtap" "jvmtap-agent" }}
{{- $agentDir := print "/run/" $agentVolume }}
{{- $mounts := list (dict "name" "jvmtap" "mountPath" "/run/jvmtap" "readOnly" true) }}
{{- $volumes := list (dict "name" $agentVolume "emptyDir" (dict "sizeLimit" "16Mi")) }}
{{- $copy := include "jvmtap.container" (dict "values" $values "uid" $values.daemon.uid) | fromYaml }}
{{- $steps := list (merge $copy (dict "name" "jvmtap-agent" "command" (list "jvmtap" "copy-agent" $agentDir)
      "volumeMounts" (list (dict "name" $agentVolume "mountPath" $agentDir)))) }}
{{- $options := list (print "name=" .name) "dir=/run/jvmtap" }}
{{- if $sidecar }}
  {{- if $spec.hostNetwork }}{{ fail (print .name " uses the node's network, where sidecars' ports would collide: set mode=node") }}{{ end }}
  {{- range $spec.containers }}{{ range .ports }}
    {{- if has (int .containerPort) (list (int $values.api.port) (int $values.metrics.port)) }}
      {{- fail (printf "%s uses port %d: set api.port and metrics.port to others" $.name (int .containerPort)) }}
    {{- end }}
  {{- end }}{{ end }}
  {{- $steps = append $steps (set (include "jvmtap.daemon" .chart | fromYaml) "restartPolicy" "Always") }}
  {{- $volumes = concat $volumes (include "jvmtap.daemonVolumes" .chart | fromYamlArray) }}
  {{- $options = append $options (print "daemon-uid=" (int $values.daemon.uid)) }}
  {{- $_ := set $metadata.labels "jvmtap" (include "jvmtap.name" .chart) }}
  {{- if $values.networkPolicy.enabled }}{{ $_ := set $metadata.labels "jvmtap-policy" (include "jvmtap.isolation" .chart) }}{{ end }}
{{- else }}
  {{- $mounts = append $mounts (dict "name" $agentVolume "mountPath" $agentDir "readOnly" true) }}
  {{- $volumes = append $volumes (include "jvmtap.nodeVolume" . | fromYaml) }}
{{- end }}

{{- $options = concat $options (list "label=namespace:$(JVMTAP_NAMESPACE)" "label=node:$(JVMTAP_NODE)" "label=pod:$(JVMTAP_POD)") }}
{{- range $key := $values.agent.podLabels }}
  {{- with get $metadata.labels $key }}{{ $options = append $options (print "label=" $key ":" .) }}{{ end }}
{{- end }}
{{- $wanted := $values.agent.containers | default (list (first $spec.containers).name) }}
{{- $found := false }}
{{- range $spec.containers }}
  {{- if has .name $wanted }}
    {{- $found = true }}
    {{- $own := concat $options (list (print "label=container:" .name)) $values.agent.options }}
    {{- include "jvmtap.jvm" (dict "container" . "values" $values.agent
          "agent" (printf "-agentpath:%s/libjvmtap.so=%s" $agentDir (join "," $own))) }}
    {{- include "jvmtap.extend" (dict "to" . "key" "volumeMounts" "items" $mounts) }}
  {{- end }}
{{- end }}
{{- if not $found }}{{ fail (printf "%s has none of agent.containers: %s" .name (join ", " $wanted)) }}{{ end }}

{{- include "jvmtap.extend" (dict "to" $spec "key" "initContainers" "items" $steps) }}
{{- include "jvmtap.extend" (dict "to" $spec "key" "volumes" "items" $volumes) }}
{{- /* Not fsGroup, which would change the owner of the application's files. */}}
{{- $_ := set $spec "securityContext" ($spec.securityContext | default dict) }}
{{- include "jvmtap.extend" (dict "to" $spec.securityContext "key" "supplementalGroups" "items" (list (int $values.daemon.gid))) }}
{{- /* Otherwise these volumes would keep the cluster autoscaler from emptying a node. */}}
{{- $evictable := "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" }}
{{- $names := list (get $metadata.annotations $evictable) }}
{{- range $volumes }}{{ $names = append $names .name }}{{ end }}
{{- $_ := set $metadata.annotations $evictable (compact $names | join ",") }}
{{- end }}

{{/* The objects in the YAML text .manifests, with jvmtap in their pods. .chart is this chart's context. */}}
{{- define "jvmtap.inject" -}}
{{- $pods := 0 }}
{{- range regexSplit "(?m)^---" (trimPrefix "\uFEFF" .manifests) -1 }}
  {{- with $object := fromYaml . }}
    {{- if .Error }}{{ fail (print "the workload is not YAML: " .Error) }}{{ end }}
    {{- $pod := eq (toString .kind) "Pod" | ternary . (dig "spec" "jobTemplate" "spec" "template" (dig "spec" "template" dict .) .) }}
    {{- if and (kindIs "map" $pod) (dig "spec" "containers" list $pod) }}
      {{- $pods = add1 $pods }}
      {{- include "jvmtap.pod" (dict "pod" $pod "name" (.metadata.name | default .metadata.generateName) "chart" $.chart) }}
    {{- end }}
---
{{ toYaml $object }}
  {{- end }}
{{- end }}
{{- if not $pods }}{{ fail "the workload has no Deployment or other object with pods" }}{{ end }}
{{- end }}

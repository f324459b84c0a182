# Required: where you pushed the image that ./dev dist makes.
image: ""
# That image's. Pods that have jvmtap are kept to such nodes.
architecture: amd64

# sidecar: a daemon in each pod. node: a daemon on each node.
mode: sidecar

# Manifests to add the agent to, given with --set-file. Objects that have no pods pass through.
workload: ""

agent:
  # The containers that run a JVM; the first one if this is empty.
  containers: []
  # The Java release, which decides how native memory tracking is turned on.
  java: 17
  nativeMemoryTracking: true
  # Those of these labels that the pod has become labels of the JVM.
  podLabels: [app, version, app.kubernetes.io/name, app.kubernetes.io/version]
  # Further options of the agent, such as virtual-threads=on.
  options: []

daemon:
  # The sidecar's user. A node's daemon is root without capabilities.
  uid: 7380
  # The group of agent.sock, which the pod's containers join.
  gid: 7380
  # --max-memory. The container's limit is half as much again, plus 32 MB.
  memoryMB: 64
  # --max-disk. The volume's limit is twice this.
  diskMB: 256
  cpu: 100m
  # A volume that outlives the pod, such as {persistentVolumeClaim: {claimName: bundles}}, to which
  # the daemon writes a bundle when a JVM dies or the pod stops. The daemon's user must be able to write there.
  exportVolume: {}
  # Further flags as variables, such as JVMTAP_JVM_METRICS: "off".
  env: {}

# Without secret or trustNetwork, the API is reached only through kubectl exec.
api:
  port: 7380
  # A Secret with tls.crt, tls.key and token.
  secret: ""
  # No TLS and no token, for a mesh that provides both.
  trustNetwork: false

metrics:
  port: 7381
  # For the Prometheus operator.
  serviceMonitor: false

networkPolicy:
  enabled: true
  # Required for sidecars: whether another NetworkPolicy already limits what may reach these pods.
  # If none does, this one has to allow all other ports, or it would cut the application off. If one
  # does, it must not, or it would undo that policy.
  podsAreIsolated: null
  # Who may reach the two ports.
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

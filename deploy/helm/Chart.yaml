apiVersion: v2
name: jvmtap
description: Adds jvmtap's agent to a workload, with the daemon as a sidecar or on each node
version: 0.1.0
appVersion: 0.1.0

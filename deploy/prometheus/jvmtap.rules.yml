# Recording and alerting rules for jvmtap. They use only jvmtap_* series, so they hold with
# --jvm-metrics=off too, and they keep every label, so that alerts can be routed by your own.
groups:
  - name: jvmtap.records
    rules:
      - record: jvm:jvmtap_stopped:ratio_rate5m
        expr: rate(jvmtap_safepoint_stopped_seconds_total[5m])
      - record: jvm:jvmtap_gc_pause:ratio_rate5m
        expr: rate(jvmtap_gc_pause_seconds_sum[5m])
      - record: jvm:jvmtap_gc_pause_seconds:p99_5m
        expr: histogram_quantile(0.99, rate(jvmtap_gc_pause_seconds_bucket[5m]))
      - record: jvm:jvmtap_lock_waiters:mean5m
        expr: rate(jvmtap_lock_wait_seconds_sum[5m])
      - record: jvm:jvmtap_resident_bytes:sum
        expr: sum without (category) (jvmtap_resident_bytes)
      - record: jvm:jvmtap_cpu_throttled:ratio_rate5m
        expr: rate(jvmtap_cgroup_cpu_throttled_periods_total[5m]) / rate(jvmtap_cgroup_cpu_periods_total[5m])

  - name: jvmtap.jvms
    rules:
      # No "for": a deadlock never clears by itself.
      - alert: JvmDeadlock
        expr: jvmtap_deadlocks > 0
        labels: {severity: critical}
        annotations:
          summary: "Threads of {{ $labels.jvm }} are deadlocked"
          next: "jvmtap deadlocks {{ $labels.jvm_id }}"
      - alert: JvmFrozen
        expr: sum without (state) (jvmtap_jvm_state{state=~"paused|silent"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.jvm }} has been paused or silent at every scrape for a minute"
          next: "jvmtap safepoints {{ $labels.jvm_id }} --since 5m"
      - alert: JvmVanished
        expr: sum without (state) (jvmtap_jvm_state{state="vanished"}) > 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} ended without notice, as when it is killed"
          next: "jvmtap diagnose {{ $labels.jvm_id }}"
      - alert: JvmOftenStopped
        expr: jvm:jvmtap_stopped:ratio_rate5m > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} is stopped {{ $value | humanizePercentage }} of the time"
          next: "jvmtap safepoints {{ $labels.jvm_id }} --since 15m"
      - alert: JvmLockContention
        expr: jvm:jvmtap_lock_waiters:mean5m > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On average {{ $value | humanize }} threads of {{ $labels.jvm }} wait for locks"
          next: "jvmtap locks {{ $labels.jvm_id }} --since 15m"
      - alert: JvmEvacuationFailures
        expr: increase(jvmtap_gc_evacuation_failures_total[10m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "G1 in {{ $labels.jvm }} keeps finding no room for live objects"
          next: "jvmtap gc {{ $labels.jvm_id }} --since 15m"
      - alert: JvmCpuThrottled
        expr: jvm:jvmtap_cpu_throttled:ratio_rate5m > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} uses up its CPU quota in {{ $value | humanizePercentage }} of periods"
          next: "jvmtap diagnose {{ $labels.jvm_id }} --since 15m"
      # The page cache fills the cgroup harmlessly.
      - alert: JvmNearMemoryLimit
        expr: >-
          (jvmtap_cgroup_memory_used_bytes - jvmtap_cgroup_memory_page_cache_bytes)
          / jvmtap_cgroup_memory_limit_bytes > 0.95
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} takes {{ $value | humanizePercentage }} of its memory limit"
          next: "jvmtap memory {{ $labels.jvm_id }}"
      - alert: JvmRunningOutOfMemory
        expr: jvmtap_memory_time_left_seconds < 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.jvm }} is growing, and reaches a limit in {{ $value | humanizeDuration }}"
          next: "jvmtap memory {{ $labels.jvm_id }}"
      - alert: JvmFinding
        expr: jvmtap_finding_severity{kind!="deadlock"} >= 0.25
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "jvmtap finds {{ $labels.kind }} in {{ $labels.jvm }}"
          next: "jvmtap diagnose {{ $labels.jvm_id }} --since 15m"

  - name: jvmtap.daemons
    rules:
      # Scraping by the Service's annotations puts all Services in one job, and copies their labels.
      - alert: JvmtapDown
        expr: (up{job=~"jvmtap.*"} or up{app_kubernetes_io_name=~"jvmtap.*"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The daemon at {{ $labels.instance }} cannot be scraped"
          next: "Read its log"
      # A node may well run no JVM.
      - alert: JvmtapNoAgent
        expr: jvmtap_agents{job!="jvmtap-node", app_kubernetes_io_name!="jvmtap-node"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No agent is connected to the daemon at {{ $labels.instance }}"
          next: "Check the application's JAVA_TOOL_OPTIONS, and its standard error for a line from jvmtap"
      - alert: JvmtapLosingEvents
        expr: >-
          sum without (reason) (rate(jvmtap_events_dropped_total[5m]))
          / rate(jvmtap_events_observed_total[5m]) > 0.01
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the lock events of {{ $labels.jvm }} are lost"
          next: "jvmtap status {{ $labels.jvm_id }}"
      - alert: JvmtapFault
        expr: jvmtap_daemon_faults > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A part of the daemon at {{ $labels.instance }} does not work"
          next: "Its /healthz says which, and why"

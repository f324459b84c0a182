# For `promtool test rules`. Each alert fires for one JVM or daemon, and not for its healthy neighbour.
rule_files: [jvmtap.rules.yml]
group_eval_order: [jvmtap.records, jvmtap.jvms, jvmtap.daemons]
tests:
  - name: JvmDeadlock
    interval: 1m
    input_series:
      - {series: 'jvmtap_deadlocks{jvm="shop",jvm_id="a1"}', values: 0 0 1}
      - {series: 'jvmtap_deadlocks{jvm="calm",jvm_id="b2"}', values: 0 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: JvmDeadlock, exp_alerts: []}
      - eval_time: 2m
        alertname: JvmDeadlock
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: critical}
            exp_annotations:
              summary: "Threads of shop are deadlocked"
              next: "jvmtap deadlocks a1"
  - name: JvmFrozen
    interval: 1m
    input_series:
      - {series: 'jvmtap_jvm_state{jvm="shop",jvm_id="a1",state="paused"}', values: 0 1 0}
      - {series: 'jvmtap_jvm_state{jvm="calm",jvm_id="b2",state="paused"}', values: 0 0 1}
      - {series: 'jvmtap_jvm_state{jvm="shop",jvm_id="a1",state="silent"}', values: 0 0 1}
      - {series: 'jvmtap_jvm_state{jvm="calm",jvm_id="b2",state="silent"}', values: 0 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: JvmFrozen, exp_alerts: []}
      - eval_time: 2m
        alertname: JvmFrozen
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: critical}
            exp_annotations:
              summary: "shop has been paused or silent at every scrape for a minute"
              next: "jvmtap safepoints a1 --since 5m"
  - name: JvmVanished
    interval: 1m
    input_series:
      - {series: 'jvmtap_jvm_state{jvm="shop",jvm_id="a1",state="vanished"}', values: 0 1 1}
      - {series: 'jvmtap_jvm_state{jvm="calm",jvm_id="b2",state="vanished"}', values: 0 1 0}
    alert_rule_test:
      - eval_time: 2m
        alertname: JvmVanished
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: warning}
            exp_annotations:
              summary: "shop ended without notice, as when it is killed"
              next: "jvmtap diagnose a1"
  - name: JvmOftenStopped
    interval: 1m
    input_series:
      - {series: 'jvmtap_safepoint_stopped_seconds_total{jvm="shop",jvm_id="a1"}', values: 0+12x20}
      - {series: 'jvmtap_safepoint_stopped_seconds_total{jvm="calm",jvm_id="b2"}', values: 0+3x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: JvmOftenStopped, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmOftenStopped
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: warning}
            exp_annotations:
              summary: "shop is stopped 20% of the time"
              next: "jvmtap safepoints a1 --since 15m"
  - name: JvmLockContention
    interval: 1m
    input_series:
      - {series: 'jvmtap_lock_wait_seconds_sum{jvm="shop",jvm_id="a1"}', values: 0+300x20}
      - {series: 'jvmtap_lock_wait_seconds_sum{jvm="calm",jvm_id="b2"}', values: 0+60x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: JvmLockContention, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmLockContention
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: warning}
            exp_annotations:
              summary: "On average 5 threads of shop wait for locks"
              next: "jvmtap locks a1 --since 15m"
  - name: JvmEvacuationFailures
    interval: 1m
    input_series:
      - {series: 'jvmtap_gc_evacuation_failures_total{jvm="shop",jvm_id="a1"}', values: 0+1x10}
      - {series: 'jvmtap_gc_evacuation_failures_total{jvm="calm",jvm_id="b2"}', values: 0 0 1+0x8}
    alert_rule_test:
      - eval_time: 10m
        alertname: JvmEvacuationFailures
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: warning}
            exp_annotations:
              summary: "G1 in shop keeps finding no room for live objects"
              next: "jvmtap gc a1 --since 15m"
  - name: JvmCpuThrottled
    interval: 1m
    input_series:
      - {series: 'jvmtap_cgroup_cpu_periods_total{jvm="shop",jvm_id="a1"}', values: 0+600x20}
      - {series: 'jvmtap_cgroup_cpu_periods_total{jvm="calm",jvm_id="b2"}', values: 0+600x20}
      - {series: 'jvmtap_cgroup_cpu_throttled_periods_total{jvm="shop",jvm_id="a1"}', values: 0+300x20}
      - {series: 'jvmtap_cgroup_cpu_throttled_periods_total{jvm="calm",jvm_id="b2"}', values: 0+30x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: JvmCpuThrottled, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmCpuThrottled
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: warning}
            exp_annotations:
              summary: "shop uses up its CPU quota in 50% of periods"
              next: "jvmtap diagnose a1 --since 15m"
  - name: JvmNearMemoryLimit
    interval: 1m
    input_series:
      - {series: 'jvmtap_cgroup_memory_used_bytes{jvm="shop",jvm_id="a1"}', values: 1000+0x6}
      - {series: 'jvmtap_cgroup_memory_used_bytes{jvm="calm",jvm_id="b2"}', values: 1000+0x6}
      - {series: 'jvmtap_cgroup_memory_page_cache_bytes{jvm="shop",jvm_id="a1"}', values: 20+0x6}
      - {series: 'jvmtap_cgroup_memory_page_cache_bytes{jvm="calm",jvm_id="b2"}', values: 300+0x6}
      - {series: 'jvmtap_cgroup_memory_limit_bytes{jvm="shop",jvm_id="a1"}', values: 1000+0x6}
      - {series: 'jvmtap_cgroup_memory_limit_bytes{jvm="calm",jvm_id="b2"}', values: 1000+0x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: JvmNearMemoryLimit, exp_alerts: []}
      - eval_time: 6m
        alertname: JvmNearMemoryLimit
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: warning}
            exp_annotations:
              summary: "shop takes 98% of its memory limit"
              next: "jvmtap memory a1"
  - name: JvmRunningOutOfMemory
    interval: 1m
    input_series:
      - {series: 'jvmtap_memory_time_left_seconds{jvm="shop",jvm_id="a1"}', values: 960-60x6}
      - {series: 'jvmtap_memory_time_left_seconds{jvm="calm",jvm_id="b2"}', values: 90000-60x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: JvmRunningOutOfMemory, exp_alerts: []}
      - eval_time: 6m
        alertname: JvmRunningOutOfMemory
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: warning}
            exp_annotations:
              summary: "shop is growing, and reaches a limit in 10m 0s"
              next: "jvmtap memory a1"
  - name: JvmFinding
    interval: 1m
    input_series:
      - {series: 'jvmtap_finding_severity{jvm="shop",jvm_id="a1",kind="hot_lock"}', values: 0.5+0x16}
      - {series: 'jvmtap_finding_severity{jvm="calm",jvm_id="b2",kind="hot_lock"}', values: 0.1+0x16}
    alert_rule_test:
      - {eval_time: 14m, alertname: JvmFinding, exp_alerts: []}
      - eval_time: 16m
        alertname: JvmFinding
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: info, kind: hot_lock}
            exp_annotations:
              summary: "jvmtap finds hot_lock in shop"
              next: "jvmtap diagnose a1 --since 15m"
  - name: JvmtapDown
    interval: 1m
    input_series:
      - {series: 'up{job="jvmtap",instance="a"}', values: 0+0x6}
      - {series: 'up{job="web",instance="b"}', values: 0+0x6}
      - {series: 'up{job="services",app_kubernetes_io_name="jvmtap",instance="c"}', values: 0+0x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: JvmtapDown, exp_alerts: []}
      - eval_time: 6m
        alertname: JvmtapDown
        exp_alerts:
          - exp_labels: {job: jvmtap, instance: a, severity: warning}
            exp_annotations:
              summary: "The daemon at a cannot be scraped"
              next: "Read its log"
          - exp_labels: {job: services, app_kubernetes_io_name: jvmtap, instance: c, severity: warning}
            exp_annotations:
              summary: "The daemon at c cannot be scraped"
              next: "Read its log"
  - name: JvmtapNoAgent
    interval: 1m
    input_series:
      - {series: 'jvmtap_agents{job="jvmtap",instance="a"}', values: 0+0x11}
      - {series: 'jvmtap_agents{job="jvmtap",instance="b"}', values: 0 0 1+0x9}
      - {series: 'jvmtap_agents{job="jvmtap-node",instance="c"}', values: 0+0x11}
      - {series: 'jvmtap_agents{job="services",app_kubernetes_io_name="jvmtap-node"}', values: 0+0x11}
    alert_rule_test:
      - {eval_time: 9m, alertname: JvmtapNoAgent, exp_alerts: []}
      - eval_time: 11m
        alertname: JvmtapNoAgent
        exp_alerts:
          - exp_labels: {job: jvmtap, instance: a, severity: warning}
            exp_annotations:
              summary: "No agent is connected to the daemon at a"
              next: "Check the application's JAVA_TOOL_OPTIONS, and its standard error for a line from jvmtap"
  - name: JvmtapLosingEvents
    interval: 1m
    input_series:
      - {series: 'jvmtap_events_observed_total{jvm="shop",jvm_id="a1"}', values: 0+1000x20}
      - {series: 'jvmtap_events_observed_total{jvm="calm",jvm_id="b2"}', values: 0+1000x20}
      - {series: 'jvmtap_events_dropped_total{jvm="shop",jvm_id="a1",reason="no_buffer"}', values: 0+50x20}
      - {series: 'jvmtap_events_dropped_total{jvm="calm",jvm_id="b2",reason="no_buffer"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: JvmtapLosingEvents, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmtapLosingEvents
        exp_alerts:
          - exp_labels: {jvm: shop, jvm_id: a1, severity: info}
            exp_annotations:
              summary: "5% of the lock events of shop are lost"
              next: "jvmtap status a1"
  - name: JvmtapFault
    interval: 1m
    input_series:
      - {series: 'jvmtap_daemon_faults{instance="a"}', values: 1+0x6}
      - {series: 'jvmtap_daemon_faults{instance="b"}', values: 0+0x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: JvmtapFault, exp_alerts: []}
      - eval_time: 6m
        alertname: JvmtapFault
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "A part of the daemon at a does not work"
              next: "Its /healthz says which, and why"

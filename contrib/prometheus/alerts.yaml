# Example alerts for nodes with metrics-address set. docs/metrics.md explains each metric.
groups:
  - name: blackstart
    rules:
      - alert: BlackstartNodeSilent
        expr: up{job="blackstart"} == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} serves no metrics"

      - alert: BlackstartSourceUnreadable
        expr: blackstart_source_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no metrics from {{ $labels.source }}"

      - alert: BlackstartUnitNotReady
        expr: blackstart_unit_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.unit }} is not ready on {{ $labels.instance }}; run supervisorctl why"

      # A pod's name changes with each rollout, so this goes by the code alone.
      - alert: BlackstartWarns
        expr: max without (subject) (blackstart_warning) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} warns of {{ $labels.code }}; run supervisorctl why"

      - alert: BlackstartSiteAtRisk
        expr: blackstart_warning{code=~"quorum-at-risk|foreign-node|node-pressure"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} warns of {{ $labels.code }}; run supervisorctl why"

      - alert: BlackstartUnitRestartsOften
        expr: increase(blackstart_unit_restarts_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} keeps restarting on {{ $labels.instance }}; run supervisorctl tail"

      - alert: BlackstartNoBackend
        expr: max without (backend) (blackstart_backend_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.proxy }} on {{ $labels.instance }} has no healthy backend"

      - alert: BlackstartRunsAlone
        expr: blackstart_alone == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} runs its pods from stored state; run supervisorctl why"

      # A server's external address may never answer from inside, so only one that has been up counts.
      - alert: BlackstartBackendDown
        expr: blackstart_backend_up == 0 and max_over_time(blackstart_backend_up[1d]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} fails the checks of {{ $labels.proxy }} on {{ $labels.instance }}"

      - alert: BlackstartCertificateOverdue
        expr: blackstart_certificate_overdue == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not renewed {{ $labels.certificate }}; run blackstart certificate check"

      - alert: BlackstartCertificateEndsSoon
        expr: blackstart_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.certificate }} on {{ $labels.instance }} ends within 14 days"

      # The default schedule takes one every 12 hours, and a new node has none until then. So this is the second miss.
      - alert: BlackstartNoRecentSnapshot
        expr: blackstart_snapshots_scheduled == 1 unless blackstart_snapshot_age_seconds < 13 * 3600
        for: 13h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has missed its etcd snapshots; run supervisorctl why"

# promtool test rules alerts_test.yaml: every alert fires for the node `ill`, and none for `well`.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="blackstart",instance="ill"}', values: 0x800}
      - {series: 'up{job="blackstart",instance="well"}', values: 1x800}
      - {series: 'blackstart_source_up{instance="ill",source="proxy"}', values: 0x800}
      - {series: 'blackstart_source_up{instance="well",source="proxy"}', values: 1x800}
      - {series: 'blackstart_unit_ready{instance="ill",unit="etcd"}', values: 0x800}
      - {series: 'blackstart_unit_ready{instance="well",unit="etcd"}', values: 1x797 0 0 0}
      - {series: 'blackstart_warning{instance="ill",code="quorum-at-risk",subject="quorum"}', values: 1x800}
      - {series: 'blackstart_note{instance="well",code="single-server"}', values: 1x800}
      - {series: 'blackstart_unit_restarts_total{instance="ill",unit="etcd"}', values: 0+1x800}
      - {series: 'blackstart_unit_restarts_total{instance="well",unit="etcd"}', values: 40x797 41 41 41}
      - {series: 'blackstart_backend_up{instance="ill",proxy="proxy",backend="a"}', values: 1x700 0x99}
      - {series: 'blackstart_backend_up{instance="well",proxy="proxy",backend="a"}', values: 1x800}
      - {series: 'blackstart_backend_up{instance="well",proxy="proxy",backend="external"}', values: 0x800}
      - {series: 'blackstart_certificate_overdue{instance="ill",certificate="node"}', values: 1x800}
      - {series: 'blackstart_certificate_overdue{instance="well",certificate="node"}', values: 0x800}
      - {series: 'blackstart_certificate_expiry_timestamp_seconds{instance="ill"}', values: 864000x800}
      - {series: 'blackstart_certificate_expiry_timestamp_seconds{instance="well"}', values: 8640000x800}
      - {series: 'blackstart_snapshots_scheduled{instance="ill"}', values: 1x800}
      - {series: 'blackstart_snapshots_scheduled{instance="well"}', values: 1x800}
      - {series: 'blackstart_snapshot_age_seconds{instance="well"}', values: 0+60x720 0+60x79}
    promql_expr_test:
      - expr: count by (instance) (count by (instance, alertname) (ALERTS{alertstate="firing"}))
        eval_time: 800m
        exp_samples:
          - {labels: '{instance="ill"}', value: 11}

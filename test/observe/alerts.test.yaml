# For "promtool test rules". Samples are a minute apart.
rule_files: [../../assets/monitoring/alerts.yaml]
tests:
  - name: a healthy mirror, with a paused topic and a short spike, raises nothing, nor does a held one with no worker
    interval: 1m
    input_series:
      - { series: 'up{job="kferry"}', values: 1x20 }
      - { series: 'kferry_mirror_lag_seconds{mirror="m",source="eu",target="us",topic="a"}', values: 0.5x16 200 200 200 200 }
      - { series: 'kferry_mirror_lag_seconds{mirror="m",source="eu",target="us",topic="b",instance="1"}', values: 0+60x20 }
      - { series: 'kferry_mirror_topic_held{mirror="m",source="eu",target="us",topic="b",instance="2"}', values: 1x20 }
      - { series: 'kferry_mirror_shards{mirror="m",source="eu",target="us",instance="1"}', values: 6x20 }
      - { series: 'kferry_mirror_shards{mirror="m",source="eu",target="us",instance="2"}', values: 6x20 }
      - { series: 'kferry_mirror_workers{mirror="m",source="eu",target="us"}', values: 2x20 }
      - { series: 'kferry_mirror_workers{mirror="paused",source="eu",target="us"}', values: 0x20 }
      - { series: 'kferry_mirror_held{mirror="paused",source="eu",target="us"}', values: 1x20 }
      - { series: 'kferry_mirror_shards{mirror="failed-over",source="eu",target="us",instance="1"}', values: 0x20 }
      - { series: 'kferry_mirror_held{mirror="failed-over",source="eu",target="us",instance="1"}', values: 1x20 }
      - { series: 'kferry_mirror_stopped_partitions{mirror="m",source="eu",target="us"}', values: 0x20 }
      - { series: 'kferry_mirror_blocked_topics{mirror="m",source="eu",target="us"}', values: 0x20 }
      - { series: 'kferry_mirror_topics_written_after_failover{mirror="m",source="eu",target="us"}', values: 0x20 }
      - { series: 'kferry_mirror_group_sync_age_seconds{mirror="m",source="eu",target="us"}', values: 2x20 }
      - { series: 'kferry_cluster_reachable{cluster="eu"}', values: 1x20 }
      - { series: 'kferry_move_stalled{cluster="eu"}', values: 0x20 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: [] }

  - name: each kind of trouble raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="kferry"}', values: 0x20 }
      - { series: 'kferry_mirror_lag_seconds{mirror="m",source="eu",target="us",topic="a"}', values: 0+60x20 }
      - { series: 'kferry_mirror_shards{mirror="m",source="eu",target="us"}', values: 6x20 }
      - { series: 'kferry_mirror_workers{mirror="dead",source="eu",target="us"}', values: 0x20 }
      - { series: 'kferry_mirror_held{mirror="dead",source="eu",target="us"}', values: 0x20 }
      - { series: 'kferry_mirror_stopped_partitions{mirror="m",source="eu",target="us"}', values: 1x20 }
      - { series: 'kferry_mirror_blocked_topics{mirror="m",source="eu",target="us"}', values: 0x20 }
      - { series: 'kferry_mirror_topics_written_after_failover{mirror="m",source="eu",target="us"}', values: 1x20 }
      - { series: 'kferry_mirror_group_sync_age_seconds{mirror="m",source="eu",target="us"}', values: 0+60x20 }
      - { series: 'kferry_cluster_reachable{cluster="eu"}', values: 0x20 }
      - { series: 'kferry_move_stalled{cluster="eu"}', values: 1x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="KferryDown"}', value: 1 }
          - { labels: '{alertname="KferryMirrorBehind"}', value: 1 }
          - { labels: '{alertname="KferryMirrorStopped"}', value: 1 }
          - { labels: '{alertname="KferryMirrorUnserved"}', value: 2 }
          - { labels: '{alertname="KferryWritesAfterFailover"}', value: 1 }
          - { labels: '{alertname="KferryGroupSyncStale"}', value: 1 }
          - { labels: '{alertname="KferryClusterUnreachable"}', value: 1 }
          - { labels: '{alertname="KferryMoveStalled"}', value: 1 }
    alert_rule_test:
      - eval_time: 10m
        alertname: KferryMirrorBehind
        exp_alerts:
          - exp_labels: { severity: critical, mirror: m, source: eu, target: us }
            exp_annotations:
              summary: us is 10m 0s behind eu in mirror m.
              description: '"kferry status" names the topics and the bottleneck.'

  - name: a job whose every process has gone raises an alert
    interval: 1m
    input_series:
      - { series: 'up{job="kferry"}', values: 1 1 stale }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="KferryDown"}', value: 1 }]

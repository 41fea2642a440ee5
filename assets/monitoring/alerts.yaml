# Prometheus alert rules for kferry. They expect its scrape job to be named "kferry".
groups:
  - name: kferry
    rules:
      - alert: KferryDown
        expr: up{job="kferry"} == 0 or absent(up{job="kferry"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A kferry process cannot be scraped.
          description: 'Run "kferry status" to see whether its flows still have workers.'

      - alert: KferryMirrorBehind
        expr: >
          max by (mirror, source, target) (
            kferry_mirror_lag_seconds unless on (mirror, source, target, topic) kferry_mirror_topic_held
          ) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.target }} is {{ $value | humanizeDuration }} behind {{ $labels.source }} in mirror {{ $labels.mirror }}.'
          description: '"kferry status" names the topics and the bottleneck.'

      - alert: KferryMirrorStopped
        expr: sum by (mirror, source, target) (kferry_mirror_stopped_partitions + kferry_mirror_blocked_topics) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Mirror {{ $labels.mirror }} has stopped copying something from {{ $labels.source }} to {{ $labels.target }}.
          description: '"kferry status" gives each stop with its remedy.'

      # The shards are the workers' own word, and their count is that of "kferry dashboard".
      - alert: KferryMirrorUnserved
        expr: >
          (
            sum by (mirror, source, target) (kferry_mirror_shards) < 12
            or max by (mirror, source, target) (kferry_mirror_workers) == 0
          ) unless on (mirror, source, target) kferry_mirror_held == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No worker copies all of mirror {{ $labels.mirror }} from {{ $labels.source }} to {{ $labels.target }}.
          description: Start a worker, or see the logs of those that run. Check that Prometheus scrapes each of them.

      - alert: KferryWritesAfterFailover
        expr: max by (mirror, source, target) (kferry_mirror_topics_written_after_failover) > 0
        labels: { severity: critical }
        annotations:
          summary: Producers still write to {{ $labels.source }}, which is failed over.
          description: 'Point them at {{ $labels.target }}. "kferry failback" brings their records over.'

      - alert: KferryGroupSyncStale
        expr: min by (mirror, source, target) (kferry_mirror_group_sync_age_seconds) > 120
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Groups were last translated to {{ $labels.target }} {{ $value | humanizeDuration }} ago in mirror {{ $labels.mirror }}.
          description: After a failover they would reread from there. See the workers' logs.

      - alert: KferryClusterUnreachable
        expr: kferry_cluster_reachable == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: kferry cannot reach cluster {{ $labels.cluster }}.
          description: 'Run "kferry doctor" on that machine.'

      - alert: KferryMoveStalled
        expr: max by (cluster) (kferry_move_stalled) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A run of partition moves on {{ $labels.cluster }} has stalled, or its process has died.
          description: '"kferry status --cluster {{ $labels.cluster }}" says why.'

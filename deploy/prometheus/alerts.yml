# Each alert compares one recorded series with a threshold. Set the thresholds to suit your traffic.
groups:
  - name: streamnb
    rules:
      # During a rebalance, two workers may report one partition.
      - record: job:streamnb_lag_records:sum
        expr: sum by (job) (max by (job, topic, partition) (streamnb_lag_records))
      - record: job:streamnb_scored:increase30m
        expr: sum by (job) (increase(streamnb_scored_total[30m]))
      - record: job:streamnb_accuracy:ratio30m
        expr: sum by (job) (increase(streamnb_right_total[30m])) / job:streamnb_scored:increase30m
      - record: job:streamnb_accuracy:fall30m
        expr: >
          sum by (job) (increase(streamnb_right_total[1d])) / sum by (job) (increase(streamnb_scored_total[1d]))
          - job:streamnb_accuracy:ratio30m
      - record: job:streamnb_dead_letters:ratio10m
        expr: >
          sum by (job) (rate(streamnb_dead_letters_total[10m])) / sum by (job) (rate(streamnb_records_total[10m]))
      - record: job:streamnb_lost_input:increase1h
        # Input is found missing as a worker starts, which may be before its first scrape.
        expr: >
          sum by (job) (
            (streamnb_expired_offsets_total + streamnb_recreated_topics_total)
            - (streamnb_expired_offsets_total offset 1h + streamnb_recreated_topics_total offset 1h
               or 0 * streamnb_expired_offsets_total) > 0
            or 0 * streamnb_expired_offsets_total
          )
      # Stays at zero for a day after the last worker has gone.
      - record: job:streamnb_ready:sum
        expr: sum by (job) (streamnb_ready) or 0 * count by (job) (last_over_time(streamnb_ready[1d]))

      - alert: StreamnbLagging
        expr: job:streamnb_lag_records:sum > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is {{ $value | humanize }} records behind."
      - alert: StreamnbAccuracyFalling
        expr: job:streamnb_accuracy:fall30m > 0.1 and job:streamnb_scored:increase30m >= 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The accuracy of {{ $labels.job }} is well below that of the last day."
      - alert: StreamnbDeadLetters
        expr: job:streamnb_dead_letters:ratio10m > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} sets aside {{ $value | humanizePercentage }} of its records."
      - alert: StreamnbInputLost
        expr: job:streamnb_lost_input:increase1h > 0
        labels: {severity: critical}
        annotations:
          summary: "Input of {{ $labels.job }} expired unread, or its topic was recreated."
      - alert: StreamnbNoWorkerReady
        expr: job:streamnb_ready:sum < 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.job }} is reading."

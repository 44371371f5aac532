# For `promtool test rules`. Each job has one fault, and `healthy` and `quiet` have none.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'streamnb_lag_records{job="healthy",instance="a",topic="t",partition="0"}', values: 6000x240}
      - {series: 'streamnb_lag_records{job="healthy",instance="b",topic="t",partition="0"}', values: 6000x240}
      - {series: 'streamnb_lag_records{job="behind",topic="t",partition="0"}', values: 0+100x240}
      - {series: 'streamnb_scored_total{job="healthy"}', values: 0+100x240}
      - {series: 'streamnb_right_total{job="healthy"}', values: 0+90x240}
      - {series: 'streamnb_scored_total{job="drifting"}', values: 0+100x240}
      - {series: 'streamnb_right_total{job="drifting"}', values: 0+90x199 18000+50x40}
      - {series: 'streamnb_scored_total{job="quiet"}', values: 0+1x240}
      - {series: 'streamnb_right_total{job="quiet"}', values: 0+1x199 200x40}
      - {series: 'streamnb_records_total{job="healthy"}', values: 0+1000x240}
      - {series: 'streamnb_dead_letters_total{job="healthy",cause="unreadable"}', values: 0+1x240}
      - {series: 'streamnb_records_total{job="broken"}', values: 0+1000x240}
      - {series: 'streamnb_dead_letters_total{job="broken",cause="unreadable"}', values: 0+50x240}
      - {series: 'streamnb_expired_offsets_total{job="healthy"}', values: 0x60 7x179}
      - {series: 'streamnb_recreated_topics_total{job="healthy"}', values: 0x240}
      - {series: 'streamnb_expired_offsets_total{job="expired"}', values: _x220 500x20}
      - {series: 'streamnb_recreated_topics_total{job="expired"}', values: _x220 0x20}
      - {series: 'streamnb_ready{job="healthy",instance="a"}', values: 1x240}
      - {series: 'streamnb_ready{job="healthy",instance="b"}', values: 0x240}
      - {series: 'streamnb_ready{job="gone"}', values: 1x200 stale}
      - {series: 'streamnb_ready{job="waiting"}', values: 1x200 0x39}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 240m
        exp_samples:
          - {labels: '{alertname="StreamnbLagging",job="behind"}', value: 1}
          - {labels: '{alertname="StreamnbAccuracyFalling",job="drifting"}', value: 1}
          - {labels: '{alertname="StreamnbDeadLetters",job="broken"}', value: 1}
          - {labels: '{alertname="StreamnbInputLost",job="expired"}', value: 1}
          - {labels: '{alertname="StreamnbNoWorkerReady",job="gone"}', value: 1}
          - {labels: '{alertname="StreamnbNoWorkerReady",job="waiting"}', value: 1}

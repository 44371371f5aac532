global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # One job for each consumer group: the alerts and the dashboard add up a job's workers.
  - job_name: streamnb
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464, refresh_interval: 10s}

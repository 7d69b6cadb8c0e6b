global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: streamact
    # If the service has a token:
    # authorization:
    #   credentials_file: /etc/prometheus/token
    static_configs:
      - targets: ["127.0.0.1:8765"]

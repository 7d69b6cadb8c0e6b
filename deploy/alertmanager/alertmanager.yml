route:
  receiver: operators
  group_by: [alertname, feed]
  # What happens on a site is stale within minutes, so these are far shorter than the defaults.
  group_wait: 2s
  group_interval: 10s
  repeat_interval: 4h

receivers:
  # Until you add a way to reach people, alerts appear only on Alertmanager's own page.
  - name: operators
    # webhook_configs:
    #   - url: https://example.org/hook

# promtool test rules deploy/prometheus/rules.test.yml
# Each case lists all that fires, so it also shows that the other rules stay quiet.
rule_files: [rules.yml]

tests:
  - name: a healthy service, with a restart, a short overload and a few bad frames
    interval: 1m
    input_series:
      - { series: 'up{job="streamact"}', values: 1x30 }
      - { series: 'streamact_ready{job="streamact"}', values: 1x9 0 1x19 }
      - { series: 'streamact_frames_total{job="streamact",feed="a"}', values: 0+1500x9 0+1500x20 }
      - { series: 'streamact_frames_received_total{job="streamact",feed="a"}', values: 0+1500x9 0+1500x20 }
      - { series: 'streamact_frames_lost_total{job="streamact",feed="a"}', values: 0+10x9 0+10x20 }
      - { series: 'streamact_frames_rejected_total{cause="late"}', values: 0+1x9 0+1x20 }
      - { series: streamact_frames_dropped_total, values: 0x19 50x10 }
      - { series: streamact_effort, values: 1x19 0.6 1x9 }
      - { series: streamact_feed_idle_seconds, values: 0.04x30 }
      - { series: streamact_sink_up, values: 1x14 0 1x14 }
      - { series: streamact_sink_oldest_waiting_seconds, values: 0x14 40 0x14 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[30m])
        eval_time: 30m
        exp_samples: []

  - name: services that are not watching
    interval: 1m
    input_series:
      - { series: 'up{job="streamact",instance="dead"}', values: 0x10 }
      - { series: 'up{job="other",instance="dead"}', values: 0x10 }
      - { series: 'streamact_ready{instance="stuck"}', values: 0x10 }
      - { series: 'streamact_ready{instance="unfed"}', values: 1x10 }
      - { series: 'streamact_frames_total{instance="unfed",feed="a"}', values: 0x10 }
    promql_expr_test:
      - expr: &firing count by (alertname, instance, feed, sink) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="StreamactDown",instance="dead"}', value: 1 }
          - { labels: '{alertname="StreamactNotReady",instance="stuck"}', value: 1 }
          - { labels: '{alertname="StreamactNoFrames",instance="unfed"}', value: 1 }

  - name: feeds in trouble
    interval: 1m
    input_series:
      - { series: 'streamact_feed_idle_seconds{feed="quiet"}', values: 0+60x10 }
      - { series: 'streamact_frames_rejected_total{feed="odd",cause="late"}', values: 0+60x10 }
      - { series: 'streamact_frames_received_total{feed="lossy"}', values: 0+1000x10 }
      - { series: 'streamact_frames_lost_total{feed="lossy"}', values: 0+100x10 }
      - { series: 'streamact_effort{feed="busy"}', values: 0.5x10 }
      - { series: 'streamact_frames_dropped_total{feed="swamped"}', values: 0+100x10 }
      - { series: 'streamact_engine_restarts_total{feed="failed"}', values: 0x5 1x4 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="StreamactFeedSilent",feed="quiet"}', value: 1 }
          - { labels: '{alertname="StreamactFramesRejected",feed="odd"}', value: 1 }
          - { labels: '{alertname="StreamactFramesLost",feed="lossy"}', value: 1 }
          - { labels: '{alertname="StreamactOverloaded",feed="busy"}', value: 1 }
          - { labels: '{alertname="StreamactFramesDropped",feed="swamped"}', value: 1 }
          - { labels: '{alertname="StreamactEngineRestarted",feed="failed"}', value: 1 }

  - name: alerts that are not getting through
    interval: 1m
    input_series:
      - { series: 'streamact_sink_up{sink="down"}', values: 0x10 }
      - { series: 'streamact_sink_oldest_waiting_seconds{sink="slow"}', values: 0+60x10 }
      - { series: 'streamact_sink_dropped_total{sink="full",cause="overflow"}', values: 0x5 1x4 }
      - { series: 'streamact_history_failing{instance="diskless"}', values: 0x5 1x4 }
      - { series: 'streamact_spool_errors_total{instance="diskless"}', values: 0x5 1x4 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="StreamactHistoryFailing",instance="diskless"}', value: 1 }
          - { labels: '{alertname="StreamactSinkDown",sink="down"}', value: 1 }
          - { labels: '{alertname="StreamactAlertsDelayed",sink="slow"}', value: 1 }
          - { labels: '{alertname="StreamactAlertsDropped",sink="full"}', value: 1 }
          - { labels: '{alertname="StreamactSpoolFailing",instance="diskless"}', value: 1 }
    alert_rule_test:
      - alertname: StreamactAlertsDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, sink: full, cause: overflow }
            exp_annotations: { summary: "Alerts for sink full were given up: overflow." }

# The engine's own health. What people do is for the site file's rules.
groups:
  - name: streamact
    rules:
      - alert: StreamactDown
        expr: up{job="streamact"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, so nothing is being watched."

      - alert: StreamactNotReady
        expr: streamact_ready == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is running but not taking frames."

      - alert: StreamactNoFrames
        expr: streamact_ready == 1 unless on (job, instance) streamact_frames_total > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has had no usable frame since it started."

      - alert: StreamactFeedSilent
        expr: streamact_feed_idle_seconds > 60
        labels: { severity: critical }
        annotations:
          summary: "Feed {{ $labels.feed }} has sent nothing for over a minute."

      - alert: StreamactFramesRejected
        expr: rate(streamact_frames_rejected_total[5m]) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Frames keep being rejected: {{ $labels.cause }}."

      - alert: StreamactFramesLost
        expr: rate(streamact_frames_lost_total[5m]) > 0.05 * rate(streamact_frames_received_total[5m])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Feed {{ $labels.feed }} loses over one frame in twenty on the way here."

      - alert: StreamactOverloaded
        expr: avg_over_time(streamact_effort[5m]) < 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The sampler is cut back on feed {{ $labels.feed }} to keep up."

      - alert: StreamactFramesDropped
        expr: increase(streamact_frames_dropped_total[2m]) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "The engine cannot keep up with feed {{ $labels.feed }} and is dropping frames."

      - alert: StreamactEngineRestarted
        expr: increase(streamact_engine_restarts_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The engine of feed {{ $labels.feed }} failed and was restarted."

      - alert: StreamactSinkDown
        expr: streamact_sink_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Sink {{ $labels.sink }} is failing. The log has the cause."

      - alert: StreamactAlertsDelayed
        expr: streamact_sink_oldest_waiting_seconds > 300
        labels: { severity: critical }
        annotations:
          summary: "An alert has waited over five minutes for sink {{ $labels.sink }}."

      - alert: StreamactAlertsDropped
        expr: increase(streamact_sink_dropped_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "Alerts for sink {{ $labels.sink }} were given up: {{ $labels.cause }}."

      - alert: StreamactSpoolFailing
        expr: increase(streamact_spool_errors_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot store alerts, so a restart could lose some."

      - alert: StreamactHistoryFailing
        expr: streamact_history_failing == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot write its history. The log has the cause."

# All three share the host's network and listen on its loopback only: a tracker on this machine
# reaches the engine as it would without Docker, and nothing is open to other machines.
name: streamact

x-confined: &confined
  network_mode: host
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, as the default does not

services:
  streamact:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --config, /etc/streamact/site.toml, --state-dir, /var/lib/streamact]
    user: ${STREAMACT_UID:-10001} # the owner of any keys in site/
    env_file:
      - path: secrets.env
        required: false
    stop_grace_period: 30s
    tmpfs: [/tmp]
    volumes:
      - ./site:/etc/streamact:ro
      - spool:/var/lib/streamact

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
      - --web.cors.origin=http://127\.0\.0\.1:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=127.0.0.1:9093
      - --cluster.listen-address= # or it would listen for peers on every interface
    volumes:
      - ./alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager

volumes:
  spool:
  prometheus:
  alertmanager:

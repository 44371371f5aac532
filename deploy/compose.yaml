# A stack to try things on: docker compose -f deploy/compose.yaml up --build
# It has no passwords and keeps no data, so its ports are open to this machine alone.
name: streamnb

x-streamnb: &streamnb
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: on-failure

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_RETENTION_HOURS: "6"
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 30s
      retries: 8

  topics:
    <<: *streamnb
    entrypoint: [python, /traffic.py, --brokers, "kafka:19092", --create-topics]
    volumes: ["./traffic.py:/traffic.py:ro"]
    depends_on:
      kafka: {condition: service_healthy}

  traffic:
    <<: *streamnb
    entrypoint: [python, /traffic.py, --brokers, "kafka:19092"]
    init: true
    volumes: ["./traffic.py:/traffic.py:ro"]
    depends_on:
      topics: {condition: service_completed_successfully}

  worker:
    <<: *streamnb
    command: [run]
    environment:
      STREAMNB_BROKERS: kafka:19092
      STREAMNB_GROUP: support
      STREAMNB_INPUT: messages
      STREAMNB_LABELS: labels
      STREAMNB_OUTPUT: predictions
      STREAMNB_MIN_CONFIDENCE: "0.5"
      STREAMNB_METRICS: 0.0.0.0:9464
    stop_grace_period: 15s
    deploy:
      replicas: 2
      resources:
        limits: {memory: 1G}
    depends_on:
      topics: {condition: service_completed_successfully}

  prometheus:
    image: prom/prometheus:v3.17.0
    volumes: ["./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamnb.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/streamnb.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/streamnb.json:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

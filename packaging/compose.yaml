# Two front ends, on ports 7380 and 7381, before a Valkey primary with a replica and three Sentinels.
#
#     export STRUCTD_TOKEN=$(openssl rand -hex 32) VALKEY_PASSWORD=$(openssl rand -hex 32)
#     docker compose -f packaging/compose.yaml up --build
#
# Sentinels remember addresses, so the Valkey servers have fixed ones.
name: structd

x-front-end: &front-end
  build: {context: .., dockerfile: Containerfile}
  environment:
    STRUCTD_TOKEN: ${STRUCTD_TOKEN:?set it to a long random text}
    STRUCTD_UPSTREAM: redis+sentinel://:${VALKEY_PASSWORD}@172.29.80.21,172.29.80.22,172.29.80.23/main
  depends_on: [sentinel-1, sentinel-2, sentinel-3]
  restart: unless-stopped

# Sentinels record the roles in each server's file, so that is written once and kept in its volume.
x-valkey: &valkey
  image: valkey/valkey:9.1
  user: valkey
  entrypoint:
    - sh
    - -c
    - '[ -e valkey.conf ] || printf "%s\n" "$$SETTINGS" "$$ROLE" >valkey.conf; exec valkey-server ./valkey.conf $$MODE'
  working_dir: /data
  restart: unless-stopped

x-server-settings: &server-settings
  SETTINGS: |
    requirepass ${VALKEY_PASSWORD:?set it to a long random text}
    masterauth ${VALKEY_PASSWORD}
    appendonly yes
    appendfsync always
    notify-keyspace-events KAn

x-sentinel: &sentinel
  <<: *valkey
  environment:
    MODE: --sentinel
    SETTINGS: |
      port 26379
      requirepass ${VALKEY_PASSWORD}
      sentinel monitor main 172.29.80.11 6379 2
      sentinel auth-pass main ${VALKEY_PASSWORD}
      sentinel down-after-milliseconds main 5000
      sentinel failover-timeout main 15000

services:
  structd-1:
    <<: *front-end
    ports: ['127.0.0.1:7380:7380']
  structd-2:
    <<: *front-end
    ports: ['127.0.0.1:7381:7380']
  valkey-1:
    <<: *valkey
    environment: *server-settings
    volumes: [valkey-1:/data]
    networks: {default: {ipv4_address: 172.29.80.11}}
  valkey-2:
    <<: *valkey
    environment: {<<: *server-settings, ROLE: replicaof 172.29.80.11 6379}
    volumes: [valkey-2:/data]
    networks: {default: {ipv4_address: 172.29.80.12}}
  sentinel-1:
    <<: *sentinel
    volumes: [sentinel-1:/data]
    networks: {default: {ipv4_address: 172.29.80.21}}
  sentinel-2:
    <<: *sentinel
    volumes: [sentinel-2:/data]
    networks: {default: {ipv4_address: 172.29.80.22}}
  sentinel-3:
    <<: *sentinel
    volumes: [sentinel-3:/data]
    networks: {default: {ipv4_address: 172.29.80.23}}

volumes:
  valkey-1:
  valkey-2:
  sentinel-1:
  sentinel-2:
  sentinel-3:

networks:
  default:
    ipam:
      config: [{subnet: 172.29.80.0/24, ip_range: 172.29.80.128/25}]

# `docker compose up harness` runs suite core. See docs/containers-and-ci.md.
#
# Compose's own containers of provider, proxy, tool and shop are templates: the harness stops them, and makes new
# copies for every case. The PAYLAB_ variables are set by `paylab run --runtime compose`, which uses this file too.

x-build: &build
  context: ${PAYLAB_CONTEXT:-.}
  # With no value here, each comes from the environment or .env, or else is the Dockerfile's official image.
  args: [PYTHON_IMAGE]

x-service: &service
  # Otherwise Compose would go on testing an old image after the source has changed.
  pull_policy: build
  # Process 1 cannot be killed from inside its container, and a crash fault does just that.
  init: true
  # No query leaves. Older engines then never answer for an unknown name, which by default costs ten seconds.
  dns: [127.0.0.1]
  dns_opt: ["timeout:1", "attempts:3"]
  security_opt: ["no-new-privileges:true"]

x-part: &part
  <<: *service
  cap_drop: [ALL]
  stop_grace_period: 2s

# A case that is starting must not starve the timeouts of one that is running. The engine's default is 1024.
x-urgent: &urgent
  cpu_shares: 8192

x-health: &health
  interval: 1s
  timeout: 5s
  start_period: 30s

# Starting Python for every probe would take CPU from the cases.
x-probe: &probe >-
  exec 3<>/dev/tcp/127.0.0.1/$$0 && printf 'GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3
  && read -r _ status _ <&3 && [ "$$status" = 200 ]

x-control: &control
  # For a service that you start by hand. Each case gets a random token.
  PAYLAB_CONTROL_TOKEN: ${PAYLAB_CONTROL_TOKEN:-by-hand}

services:
  provider:
    <<: [*part, *urgent]
    image: ${PAYLAB_IMAGES:-${COMPOSE_PROJECT_NAME}}-provider
    build: {<<: *build, dockerfile: provider/Dockerfile}
    environment: *control
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "8081"]}

  proxy:
    <<: [*part, *urgent]
    image: ${PAYLAB_IMAGES:-${COMPOSE_PROJECT_NAME}}-proxy
    build: {<<: *build, dockerfile: proxy/Dockerfile, args: [PYTHON_IMAGE, TOXIPROXY_IMAGE]}
    environment: *control
    # Intercepted hosts are served on port 443, and a target's DNS queries on port 53.
    sysctls: {net.ipv4.ip_unprivileged_port_start: 0}
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "8081"]}

  tool:
    <<: *part
    image: ${PAYLAB_IMAGES:-${COMPOSE_PROJECT_NAME}}-tool
    build: {<<: *build, dockerfile: tool/Dockerfile}
    environment: &provider-urls
      PROVIDER_URL: http://proxy:8080
      PROVIDER_DIRECT_URL: http://provider:8080
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "8000"]}

  shop:
    <<: *part
    image: ${PAYLAB_IMAGES:-${COMPOSE_PROJECT_NAME}}-shop
    build: {<<: *build, dockerfile: shop/Dockerfile}
    environment: *provider-urls
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "8000"]}

  harness:
    <<: [*service, *urgent]
    image: ${PAYLAB_IMAGES:-${COMPOSE_PROJECT_NAME}}-harness
    build: {<<: *build, dockerfile: harness/Dockerfile}
    # No health conditions: it is for the harness to report a part that will not start.
    depends_on: [provider, proxy, tool, shop]
    working_dir: /project
    # Time to remove its containers and close the evidence.
    stop_grace_period: 60s
    environment:
      PAYLAB_RUNTIME: compose
      NO_COLOR:
      # With these, entrypoint.sh chooses between the last two mounts.
      PAYLAB_DOCKER_SOCKET: ${PAYLAB_DOCKER_SOCKET:-}
      PAYLAB_HOST_ENGINE: ${DOCKER_HOST:-}
      PAYLAB_HOST_RUNTIME_DIR: ${XDG_RUNTIME_DIR:-}
    volumes:
      - {type: bind, source: "${PAYLAB_PROJECT:-.}", target: /project}
      # Each case's {state_dir} is made here. A volume would outlive `docker compose down`.
      - {type: bind, source: "${PAYLAB_SCRATCH:-/tmp}", target: /scratch}
      - type: bind
        source: ${PAYLAB_DOCKER_SOCKET:-/var/run/docker.sock}
        target: /var/run/docker.sock
        # A rootless engine may have no such path, and makes it where the host does not see it.
        bind: {create_host_path: true}
      # Compose cannot cut the path out of DOCKER_HOST. So if only that is set, this is the folder that holds a
      # rootless engine's socket. Otherwise this mount is not used.
      - type: bind
        source: ${PAYLAB_DOCKER_SOCKET:-/tmp${DOCKER_HOST:+/..${XDG_RUNTIME_DIR:-/tmp}}}
        target: /run/host-user
        read_only: true

networks:
  # The default network, so that a service added by an override file is cut off too.
  default:
    internal: true
    driver_opts:
      # The host gets no address on it either.
      com.docker.network.bridge.inhibit_ipv4: "true"

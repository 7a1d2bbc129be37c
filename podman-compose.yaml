# podman-compose reads this file after compose.yaml, and Docker Compose never does. See docs/containers-and-ci.md.
networks:
  default:
    # Podman refuses Docker's option. A rootless engine has no need of it, and the harness refuses any other.
    driver_opts: !reset {}

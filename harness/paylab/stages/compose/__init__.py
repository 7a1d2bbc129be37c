"""Runs each case in new containers, copied from the services of a Compose project."""

# Names the file that the launcher keeps locked for as long as it lives.
LOCK_VARIABLE = "PAYLAB_LAUNCHER_LOCK"
DEFAULT_SOCKET = "/var/run/docker.sock"

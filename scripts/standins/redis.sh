#!/bin/bash
# Takes a command, options or a config file as the official image does.
set -euo pipefail

[[ $1 != -* && $1 != *.conf ]] || set -- redis-server "$@"
[ "$1" = redis-server ] || exec "$@"
[ "$(id -u)" != 0 ] || exec setpriv --reuid redis --regid redis --init-groups "$0" "$@"
# The official image is built with protected mode off, so that other containers need no password.
exec "$@" --protected-mode no

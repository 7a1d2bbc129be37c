#!/bin/bash
# Takes POSTGRES_USER, POSTGRES_PASSWORD, POSTGRES_DB and POSTGRES_HOST_AUTH_METHOD as the official image does.
set -euo pipefail

[[ $1 != -* ]] || set -- postgres "$@"
[ "$1" = postgres ] || exec "$@"

if [ "$(id -u)" = 0 ]; then
    install -d -o postgres -g postgres -m 700 "$PGDATA"
    exec setpriv --reuid postgres --regid postgres --init-groups "$0" "$@"
fi

if [ ! -e "$PGDATA/PG_VERSION" ]; then
    user=${POSTGRES_USER:-postgres}
    database=${POSTGRES_DB:-$user}
    password=${POSTGRES_PASSWORD:-}
    method=${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}
    if [ -z "$password" ] && [ "$method" != trust ]; then
        echo "Set POSTGRES_PASSWORD, or POSTGRES_HOST_AUTH_METHOD=trust." >&2
        exit 1
    fi
    cp -a /opt/cluster/. "$PGDATA"
    echo "host all all all $method" >>"$PGDATA/pg_hba.conf"
    {
        [ "$user" = postgres ] || echo "create role \"${user//\"/\"\"}\" superuser login"
        echo "alter role \"${user//\"/\"\"}\" password '${password//\'/\'\'}'"
        [ "$database" = postgres ] || echo "create database \"${database//\"/\"\"}\" owner \"${user//\"/\"\"}\""
    } | postgres --single -F -c exit_on_error=on postgres >/dev/null
fi
exec "$@"

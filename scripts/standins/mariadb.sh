#!/bin/bash
# Takes MARIADB_DATABASE, MARIADB_USER, MARIADB_PASSWORD and the three variables for root's password as the official
# image does. Like that image, it also takes their spellings with MYSQL_.
set -euo pipefail

[[ $1 != -* ]] || set -- mariadbd "$@"
[[ $1 = mariadbd || $1 = mysqld ]] || exec "$@"

if [ "$(id -u)" = 0 ]; then
    chown mysql:mysql /var/lib/mysql
    exec setpriv --reuid mysql --regid mysql --init-groups "$0" "$@"
fi
[ ! -d /var/lib/mysql/mysql ] || exec "$@"

database=${MARIADB_DATABASE:-${MYSQL_DATABASE:-}}
user=${MARIADB_USER:-${MYSQL_USER:-}}
password=${MARIADB_PASSWORD:-${MYSQL_PASSWORD:-}}
root_password=${MARIADB_ROOT_PASSWORD:-${MYSQL_ROOT_PASSWORD:-}}
if [ -n "${MARIADB_RANDOM_ROOT_PASSWORD:-${MYSQL_RANDOM_ROOT_PASSWORD:-}}" ]; then
    root_password=$(head -c 24 /dev/urandom | base64)
elif [ -z "$root_password${MARIADB_ALLOW_EMPTY_ROOT_PASSWORD:-${MYSQL_ALLOW_EMPTY_PASSWORD:-}}" ]; then
    echo "Set MARIADB_ROOT_PASSWORD, MARIADB_RANDOM_ROOT_PASSWORD or MARIADB_ALLOW_EMPTY_ROOT_PASSWORD." >&2
    exit 1
fi

text() {
    local escaped=${1//\\/\\\\}
    printf "'%s'" "${escaped//\'/\'\'}"
}

cp -a /opt/datadir/. /var/lib/mysql
{
    echo "drop user if exists root@'127.0.0.1', root@'::1';"
    echo "alter user root@localhost identified by $(text "$root_password");"
    echo "grant all on *.* to root@'%' identified by $(text "$root_password") with grant option;"
    [ -z "$database" ] || echo "create database if not exists \`$database\`;"
    if [ -n "$user" ] && [ -n "$password" ]; then
        echo "create user $(text "$user")@'%' identified by $(text "$password");"
        [ -z "$database" ] || echo "grant all on \`${database//_/\\_}\`.* to $(text "$user")@'%';"
    fi
} >/tmp/first-start.sql
# The server runs this file before it answers anyone.
exec "$@" --init-file=/tmp/first-start.sql

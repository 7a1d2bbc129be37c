#!/bin/sh
# Root for these few lines only, to become the owner of the project folder and join the group of the engine's socket.
set -eu

[ "${1:-}" != paylab ] || shift
case "${1:-}" in
    python | sh) ;;
    # -P keeps the modules of the user's project, which is the working directory, from shadowing ours.
    *) set -- python -P -m paylab "$@" ;;
esac
[ "$(id -u)" = 0 ] || exec "$@"

owner=$(stat -c %u /project)
[ "$owner" != 0 ] || exec "$@"

# These two let it read and remove what a target, which runs as some other user, leaves in its state folder.
capabilities=+dac_override,+fowner
export HOME=/tmp USER=paylab
exec setpriv --reuid "$owner" --regid "$(stat -c %g /project)" --groups "$(stat -c %g /var/run/docker.sock)" \
    --inh-caps $capabilities --ambient-caps $capabilities "$@"

#!/bin/sh
# Root for these few lines only, to become the owner of the project folder and join the group of the engine's socket.
set -eu

[ "${1:-}" != paylab ] || shift
case "${1:-}" in
    python | sh) ;;
    # -P keeps the modules of the user's project, which is the working directory, from shadowing ours.
    *) set -- python -P -m paylab "$@" ;;
esac

# The host's DOCKER_HOST counts if it names a socket in the host's XDG_RUNTIME_DIR, which compose.yaml then mounts.
export PAYLAB_ENGINE_SOCKET=/var/run/docker.sock
if [ -z "${PAYLAB_DOCKER_SOCKET:-}" ] && [ -n "${PAYLAB_HOST_RUNTIME_DIR:-}" ]; then
    folder="unix://${PAYLAB_HOST_RUNTIME_DIR%/}/"
    case "${PAYLAB_HOST_ENGINE:-}" in
        "$folder"*) PAYLAB_ENGINE_SOCKET="/run/host-user/${PAYLAB_HOST_ENGINE#"$folder"}" ;;
    esac
fi
[ "$(id -u)" = 0 ] || exec "$@"

# Under a rootless engine, root here is the user who owns the folder on the host.
owner=$(stat -c %u /project)
[ "$owner" != 0 ] || exec "$@"

# These two let it read and remove what a target, which runs as some other user, leaves in its state folder.
capabilities=+dac_override,+fowner
# If the socket is missing, it is for the harness to say so.
engine_group=$(stat -c %g "$PAYLAB_ENGINE_SOCKET" 2>/dev/null || stat -c %g /project)
export HOME=/tmp USER=paylab
exec setpriv --reuid "$owner" --regid "$(stat -c %g /project)" --groups "$engine_group" \
    --inh-caps $capabilities --ambient-caps $capabilities "$@"

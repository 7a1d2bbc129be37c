#!/usr/bin/env bash
# Gives a Debian machine with no engine and no image registry all that `docker compose up harness` needs.
# Each step looks first, so a second run only redoes what has changed.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/setup-functions.sh

COMPOSE_VERSION=5.5.1
TOXIPROXY_VERSION=2.11.0
# Where the process runtime looks for it too.
TOXIPROXY="$CACHE/toxiproxy-server-$TOXIPROXY_VERSION"
# These leave the host's firewall and routing alone. The lab's network is internal, so it needs neither.
ENGINE_FLAGS=(--iptables=false --ip-forward=false --ip-masq=false --bridge=none)
ENGINE_START_S=60
# What the examples install beside paylab's own dependencies.
# redis needs async-timeout on Debian's Python, which pip cannot see from another one.
EXAMPLE_WHEELS=(stripe redis async-timeout)
DEBIAN_PACKAGES=python3-venv,ca-certificates,netbase,libstdc++6,postgresql,mariadb-server,redis-server
SERVERS=(postgres mariadb redis)

engine_answers() { docker version >/dev/null 2>&1; }

# A pid file outlives a killed engine, and its number may by now be another program's.
forget_if_stale() {
    local file=$1 program=$2 pid
    pid=$(as_root cat "$file" 2>/dev/null) || return 0
    if [ "$(cat "/proc/$pid/comm" 2>/dev/null)" != "$program" ] || grep -qs '^State:.*zombie' "/proc/$pid/status"; then
        as_root rm -f "$file"
    fi
}

start_engine() {
    engine_answers && return
    apt_install docker.io iptables
    engine_answers && return
    forget_if_stale /var/run/docker.pid dockerd
    forget_if_stale /var/run/docker/containerd/containerd.pid containerd
    if [ ! -e /var/run/docker.pid ]; then
        say "Starting the engine; its log is $CACHE/dockerd.log"
        as_root setsid -f dockerd "${ENGINE_FLAGS[@]}" </dev/null >"$CACHE/dockerd.log" 2>&1 9>&-
    fi
    local deadline=$((SECONDS + ENGINE_START_S))
    until engine_answers; do
        if [ $SECONDS -ge $deadline ]; then
            tail "$CACHE/dockerd.log" >&2
            fail "The engine did not answer in $ENGINE_START_S s. A user other than root must be in the group docker."
        fi
        sleep 0.2
    done
}

install_compose() {
    docker compose version >/dev/null 2>&1 && return
    local plugins="${DOCKER_CONFIG:-$HOME/.docker}/cli-plugins" program
    program=$(conda_program docker-compose $COMPOSE_VERSION)
    mkdir -p "$plugins"
    ln -sf "$program" "$plugins/docker-compose"
}

# standin NAME INPUTS: names the image after all that goes into it, in IMAGE, and runs make_NAME if it is missing.
standin() {
    IMAGE="paylab-standin-$1:$({ echo "$2"; declare -f "make_$1"; cat "scripts/standins/$1".* 2>/dev/null || true; } | digest)"
    docker image inspect "$IMAGE" >/dev/null 2>&1 && return
    say "Making $IMAGE"
    CONTEXT="$CACHE/context-$1"
    rm -rf "$CONTEXT"
    mkdir "$CONTEXT"
    "make_$1"
    rm -rf "$CONTEXT"
}

build() {
    cp "scripts/standins/$1".* "$CONTEXT"
    DOCKER_BUILDKIT=0 docker build -q -t "$IMAGE" -f "$CONTEXT/$1.Dockerfile" "${@:2}" "$CONTEXT" >/dev/null 2>"$CONTEXT.log" ||
        fail "$(cat "$CONTEXT.log")"
}

# One root serves all the stand-ins that need a system, because each bootstrap takes about a minute.
make_debian() {
    apt_install mmdebstrap
    local suite mirror
    suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $suite" | sed -n 1p)
    if [ -z "$mirror" ]; then
        as_root apt-get update -qq || true
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $suite" | sed -n 1p)
    fi
    [ -n "$mirror" ] || fail "This machine's apt has no source for Debian $suite."
    as_root mmdebstrap --quiet --variant=essential --include=$DEBIAN_PACKAGES \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --customize-hook='rm -r "$1/var/lib/mysql"' \
        "$suite" "$CONTEXT/root.tar" "deb $mirror $suite main"
    docker import --change 'ENV LANG=C.UTF-8' "$CONTEXT/root.tar" "$IMAGE" >/dev/null
}

compile_toxiproxy() {
    [ ! -x "$TOXIPROXY" ] || return 0
    command -v go >/dev/null || fail "Building Toxiproxy needs Go on PATH."
    say "Building Toxiproxy $TOXIPROXY_VERSION"
    GOBIN="$CACHE/go" CGO_ENABLED=0 go install "github.com/Shopify/toxiproxy/v2/cmd/server@v$TOXIPROXY_VERSION"
    mv "$CACHE/go/server" "$TOXIPROXY"
}

make_toxiproxy() {
    cp "$TOXIPROXY" "$CONTEXT/server"
    build toxiproxy
}

make_python() {
    local version
    version=$(docker run --rm --network none "$DEBIAN_IMAGE" python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
    # The folder lasts, so only new wheels are fetched.
    python3 -m pip download -q -d "$CACHE/wheels" --python-version "$version" --only-binary :all: \
        -c constraints.txt -r <(requirements) "${EXAMPLE_WHEELS[@]}"
    cp -r "$CACHE/wheels" "$CONTEXT/wheels"
    build python --build-arg "DEBIAN_IMAGE=$DEBIAN_IMAGE"
}

make_node() {
    cp -L "$(command -v node)" "$CONTEXT/node"
    cp -rL "$(dirname "$(readlink -f "$(command -v npm)")")/.." "$CONTEXT/npm"
    build node --build-arg "DEBIAN_IMAGE=$DEBIAN_IMAGE"
}

make_postgres() { build postgres --build-arg "DEBIAN_IMAGE=$DEBIAN_IMAGE"; }
make_mariadb() { build mariadb --build-arg "DEBIAN_IMAGE=$DEBIAN_IMAGE"; }
make_redis() { build redis --build-arg "DEBIAN_IMAGE=$DEBIAN_IMAGE"; }

# Names IMAGE in .env, and keeps the file's other lines.
record() {
    grep -qsx "$1=$IMAGE" .env && return
    { grep -sv "^$1=" .env || true; echo "$1=$IMAGE"; } >.env.new
    mv .env.new .env
}

mkdir -p "$CACHE"
exec 9>"$CACHE/engine.lock"
flock --timeout 900 9 || fail "Another \`make engine\` has been running for 15 minutes."

in_background compile_toxiproxy
start_engine
in_background install_compose
standin debian "$DEBIAN_PACKAGES"
DEBIAN_IMAGE=$IMAGE
for server in "${SERVERS[@]}"; do in_background standin "$server" "$DEBIAN_IMAGE"; done
standin python "$DEBIAN_IMAGE $(requirements) $(cat constraints.txt) ${EXAMPLE_WHEELS[*]}"
record PYTHON_IMAGE
await_background
standin toxiproxy $TOXIPROXY_VERSION
record TOXIPROXY_IMAGE
for server in "${SERVERS[@]}"; do
    standin "$server" "$DEBIAN_IMAGE"
    record "${server^^}_IMAGE"
done
if command -v node >/dev/null && command -v npm >/dev/null; then
    standin node "$DEBIAN_IMAGE $(node --version)"
    record NODE_IMAGE
else
    say "Node is not installed, so it gets no stand-in. Only the Node examples need one."
fi
say "The engine is ready, and .env names the stand-in images."

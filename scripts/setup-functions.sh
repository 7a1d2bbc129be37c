# Shared by the set-up scripts. Source it from the repository's root.

CACHE="${XDG_CACHE_HOME:-$HOME/.cache}/paylab"

say() { echo "==> $*"; }

fail() {
    echo "error: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# in_background COMMAND...: starts a step that no other depends on. await_background fails if any of them did.
BACKGROUND=()
in_background() {
    "$@" &
    BACKGROUND+=($!)
}

await_background() {
    local pid failed=0
    for pid in "${BACKGROUND[@]}"; do wait "$pid" || failed=1; done
    BACKGROUND=()
    [ $failed = 0 ] || fail "A step of the set-up failed; its message is above."
}

digest() { sha256sum | cut -c1-16; }

# The run-time dependencies, one a line, then those of each extra that is named.
requirements() {
    python3 - "$@" <<'PYTHON'
import sys, tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = [line for extra in sys.argv[1:] for line in project["optional-dependencies"][extra]]
print(*project["dependencies"], *extras, sep="\n")
PYTHON
}

apt_install() {
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing ${missing[*]}"
    # One unreachable third-party source must not stop us. If Debian's own is missing, the install says so.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_program NAME VERSION: prints the path of a program from conda-forge, which is installed on first use.
conda_program() {
    local prefix="$CACHE/$1-$2"
    if [ ! -x "$prefix/bin/$1" ]; then
        command -v micromamba >/dev/null || fail "$1 $2 is missing. Install it, or install micromamba and try again."
        say "Installing $1 $2" >&2
        micromamba create -q -y -p "$prefix" -c conda-forge "$1=$2" >&2 || fail "conda-forge did not give $1 $2."
    fi
    echo "$prefix/bin/$1"
}

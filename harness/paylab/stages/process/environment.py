"""The environment of a target's command: enough to find its toolchain, and nothing that could hold a secret."""

import os
import re
from fnmatch import translate
from pathlib import Path

from paylab.config.launch import Launch
from paylab.stages import intercept

_INHERITED = (
    *("PATH", "LANG", "LANGUAGE", "LC_*", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE", "PYENV_ROOT", "PYENV_VERSION"),
    *("NVM_DIR", "VOLTA_HOME", "NODENV_ROOT", "NODENV_VERSION"),
    *("RBENV_ROOT", "RBENV_VERSION", "GEM_HOME", "GEM_PATH"),
    *("ASDF_DIR", "ASDF_DATA_DIR", "ASDF_*_VERSION", "MISE_DATA_DIR"),
    *("JAVA_HOME", "DOTNET_ROOT", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "RUSTUP_HOME"),
)
_IS_INHERITED = re.compile("|".join(map(translate, _INHERITED))).match

# Shims and launchers look for installed versions and packages under HOME. Their settings, which may hold tokens
# (.npmrc, .gem/credentials, .m2/settings.xml), are left out.
_LINKED_INTO_HOME = (
    *(".pyenv", ".local/lib", "Library/Python", ".local/share/uv/python", ".cache/uv"),
    *(".nvm", ".volta", ".nodenv", ".npm/_npx", ".npm/_cacache"),
    *(".rbenv", ".gem/ruby", ".local/share/gem/ruby"),
    *(".asdf", ".tool-versions", ".local/share/mise"),
    *(".m2/repository", ".nuget/packages", "go/pkg", ".cache/go-build", ".rustup", ".cargo/registry"),
)


def clean_environment(folder: Path) -> dict[str, str]:
    """Makes a throwaway HOME and TMPDIR in `folder`."""
    home, temporary = folder / "home", folder / "tmp"
    home.mkdir()
    temporary.mkdir()
    real_home = os.path.expanduser("~")
    for name in _LINKED_INTO_HOME:
        if os.path.exists(source := os.path.join(real_home, name)):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).symlink_to(source)
    inherited = {name: os.environ[name] for name in os.environ if _IS_INHERITED(name)}
    return {**inherited, "HOME": str(home), "TMPDIR": str(temporary)}


def target_environment(
    target: Launch, env: dict[str, str], folder: Path, stdio: bool, redirect_port: int
) -> dict[str, str]:
    """`env`, with what the lab needs of it. The files for `intercept` must be in `folder`."""
    # What Python still buffers when it is killed would be missing from the log.
    env = env if stdio else {"PYTHONUNBUFFERED": "1", **env}
    if not target.https_hosts:
        return env
    return intercept.issue(target.https_hosts).env(str(folder / "intercept"), env, redirect_port)

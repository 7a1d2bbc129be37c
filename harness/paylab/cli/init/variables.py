"""Guesses a target's `env` from the names of the variables that its source reads."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from paylab import limits

_SOURCE_SUFFIXES = (".py", ".js", ".cjs", ".mjs", ".ts", ".mts", ".rb", ".go", ".php")
_MOST_FILES = 200
_READ = re.compile(r"""(?:\benviron|[gG]etenv|\benv|\bENV)(?:\.get|\.fetch)?(?:\.|[(\[]\s*["'])([A-Z][A-Z0-9_]*)\b""")
_USUAL_KEYS = ("STRIPE_SECRET_KEY", "STRIPE_API_KEY")
_ALWAYS = {
    r"(STRIPE|PROVIDER)_(API_|SECRET_|TEST_)*(KEY|SECRET)|(API|SECRET)_KEY": "{provider_key}",
    r"(STRIPE|PROVIDER)_(API_|BASE_)*(URL|BASE)|API_(BASE_URL|BASE|URL)": "{provider_url}",
    r"(\w+_)?(STATE|DATA)(_DIR)?": "{state_dir}",
    r"(\w+_)?(DB|DATABASE|SQLITE)(_PATH|_FILE)?": "{state_dir}/data.db",
}
# A stdio server may take a port as the sign to serve HTTP instead.
_IF_LISTENING = {r"((HTTP|MCP|APP|SERVER)_)?PORT": "{port}", r"((HTTP|MCP|APP|SERVER)_)?HOST": "{host}"}
_IF_APP = {r"\w*(WEBHOOK|ENDPOINT|SIGNING)_SECRET|SECRET": "{webhook_secret}"}


def guess_env(argv: Sequence[str], folder: Path, *, listens: bool, app: bool) -> tuple[dict[str, str], list[str]]:
    """The variables that paylab can fill, and the names of the others."""
    names = dict.fromkeys(name for source in _sources(argv, folder) for name in _READ.findall(source))
    table = _ALWAYS | (_IF_LISTENING if listens else {}) | (_IF_APP if app else {})
    env = {name: value for name in names for pattern, value in table.items() if re.fullmatch(pattern, name)}
    needed = {
        "{provider_key}": _USUAL_KEYS,
        "{port}": ("PORT",) if listens else (),
        "{webhook_secret}": ("STRIPE_WEBHOOK_SECRET",) if app else (),
    }
    for value, usual_names in needed.items():
        if value not in env.values() and not any(value in word for word in argv):
            env |= dict.fromkeys(usual_names, value)
    return env, [name for name in names if name not in env]


def _sources(argv: Sequence[str], folder: Path) -> list[str]:
    """The files that the command names, and those beside them that they name in turn."""
    named: list[Path] = []
    for word in argv:
        module = word.partition(":")[0].replace(".", "/")
        candidates = (folder / word, folder / f"{module}.py", folder / module / "__main__.py")
        named += [path for path in candidates if _is_source(path)]
    texts = {path: path.read_text(errors="replace") for path in named}
    for path, text in list(texts.items()):
        for sibling in islice(filter(_is_source, sorted(path.parent.iterdir())), _MOST_FILES):
            if re.search(rf"(import |from \.?|\./){re.escape(sibling.stem)}\b", text):
                texts[sibling] = sibling.read_text(errors="replace")
    return list(texts.values())


def _is_source(path: Path) -> bool:
    try:
        return path.suffix in _SOURCE_SUFFIXES and path.is_file() and path.stat().st_size <= limits.FILE_BYTES
    except OSError:  # An argument may be too long to be a file's name.
        return False

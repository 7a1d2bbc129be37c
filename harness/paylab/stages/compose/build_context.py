"""Lays out the installed packages as the repository has them, which is what the Dockerfiles expect."""

import hashlib
import shutil
from importlib.util import find_spec
from pathlib import Path

import paylab
from paylab.errors import LabError

_PACKAGES = {
    "harness": "paylab",
    "provider": "paylab_provider",
    "proxy": "paylab_proxy",
    "shop": "paylab_shop",
    "tool": "paylab_tool",
}
_FILES = (
    "compose.yaml",
    "constraints.txt",
    "pyproject.toml",
    "harness/entrypoint.sh",
    *(f"{service}/Dockerfile" for service in _PACKAGES),
)


def assemble(context: Path) -> None:
    origin = _origin()
    for service, package in _PACKAGES.items():
        shutil.copytree(_folder_of(package), context / service / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in _FILES:
        shutil.copy(origin / name, context / name)


def image_prefix(folder: Path) -> str:
    """The same for each run from one folder and one installation, so that images do not pile up."""
    return f"paylab-{hashlib.sha256(bytes(_origin() / folder.relative_to(folder.anchor))).hexdigest()[:8]}"


def _origin() -> Path:
    """The repository, for an editable install. A wheel has copies of the files beside its packages."""
    packages = Path(paylab.__file__).parent.parent
    return packages.parent if (packages / "Dockerfile").is_file() else packages / "paylab_images"


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise LabError(f"The package {package} is missing from this installation of paylab.")
    return Path(spec.origin).parent

"""paylab as a stranger has it: from a wheel, with the checkout out of sight."""

import subprocess
import sys
import sysconfig
import venv

from support.runs import ROOT

TIMEOUT_S = 300


def install(folder):
    """Returns the `paylab` program of a new environment, which borrows this one's dependencies to save time."""
    pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
    building = ["wheel", "--no-deps", "--no-build-isolation", "-w", folder, ROOT]
    subprocess.run([*pip, *building], check=True, timeout=TIMEOUT_S)
    venv.create(folder / "venv", symlinks=True)
    installing = ["--python", folder / "venv/bin/python", "install", "--no-deps", *folder.glob("*.whl")]
    subprocess.run([*pip, *installing], check=True, timeout=TIMEOUT_S)
    # Python reads no .pth file in a folder that is added in this way, so the editable install stays hidden.
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv/bin/paylab"

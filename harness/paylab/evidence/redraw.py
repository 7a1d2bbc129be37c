"""`paylab report`: draws a pack again from its trace."""

import os
from contextlib import suppress
from pathlib import Path

from paylab.checks.summary import Summary
from paylab.errors import InputError
from paylab.evidence import folder as names
from paylab.evidence.manifest import Manifest, file_sha256, is_plain_file
from paylab.evidence.pack import draw, seal


def redraw(folder: Path) -> tuple[Summary, list[str]]:
    """Also returns what the user should know of the pack that was there before."""
    if not is_plain_file(folder / names.TRACE):
        hint = "Unpack the ZIP, and name that folder." if folder.is_file() else "Name the folder that --out named."
        raise InputError(f"{folder} is not a folder with a {names.TRACE} in it.", next_step=hint)
    with names.hold_folder(folder):
        earlier = _earlier_hashes(folder)
        remarks = _changes(folder, earlier)
        ours = (*earlier, names.MANIFEST, *names.ARCHIVES)
        unknown = [name for name in names.DRAWN_NAMES if name not in ours and os.path.lexists(folder / name)]
        aside = names.move_aside(folder, unknown) if unknown else None
        try:
            judged = draw(folder)
        finally:
            if aside and (kept := _keep_what_differs(aside, folder)):
                remarks.append(f"No manifest listed {', '.join(kept)}, so what was there is kept in {aside}.")
        seal(folder, judged)
    return judged.summary, remarks


def _earlier_hashes(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return Manifest.model_validate_json((folder / names.MANIFEST).read_bytes()).files
    return {}


def _changes(folder: Path, earlier: dict[str, str]) -> list[str]:
    """A new manifest would hide that the record was edited, so say it."""
    if names.TRACE in earlier and earlier[names.TRACE] != file_sha256(folder / names.TRACE):
        return [f"{names.TRACE} is not the one that the earlier manifest listed. The new pack has another digest."]
    return []


def _keep_what_differs(aside: Path, folder: Path) -> list[str]:
    for old in list(aside.iterdir()):
        new = folder / old.name
        if not os.path.lexists(new):
            old.rename(new)
        elif is_plain_file(old) and file_sha256(old) == file_sha256(new):
            old.unlink()
    kept = sorted(path.name for path in aside.iterdir())
    with suppress(OSError):
        aside.rmdir()
        aside.parent.rmdir()
    return kept

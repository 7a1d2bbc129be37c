"""Writes schemas/ from the models. Run it after changing one: tests fail while a schema is out of date."""

import json
from pathlib import Path

from paylab.config.schemas import input_schemas
from paylab.evidence.schemas import pack_schemas

FOLDER = Path(__file__).parent.parent / "schemas"


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name, schema in (input_schemas() | pack_schemas()).items():
        (FOLDER / name).write_text(json.dumps(schema, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

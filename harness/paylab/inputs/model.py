"""The base of every model that users fill in."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # A misspelt key must be an error: ignoring it would test something else than the user meant.
    model_config = ConfigDict(extra="forbid", defer_build=True, serialize_by_alias=True)

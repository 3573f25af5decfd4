"""The base of every record. Checkpoints hold JSON, never these classes."""

from typing import Any

from pydantic import BaseModel, ConfigDict

JsonObject = dict[str, Any]


class FrozenModel(BaseModel):
    # Building validators on first use keeps the quick commands quick.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_dict(self) -> JsonObject:
        return self.model_dump(mode="json")

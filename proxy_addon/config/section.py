"""What every section of the settings is built from."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def one_or_many(value: object) -> object:
    return value if isinstance(value, list) else [value]

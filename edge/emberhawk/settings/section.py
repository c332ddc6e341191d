"""What all sections of the settings share."""

import os
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class SettingsError(ValueError):
    """Unusable settings. The text is one line that names the file, the key and the cause."""


def beside_file(path: str, info: ValidationInfo) -> str:
    if "\0" in path:
        raise ValueError("a path cannot hold a NUL")
    expanded = os.path.expanduser(path)  # noqa: PTH111 - Path's raises for an unknown ~user
    return str(info.context["folder"] / expanded) if info.context else path


FilePath = Annotated[str, Field(min_length=1), AfterValidator(beside_file)]
Score = Annotated[float, Field(ge=0, le=1)]
Angle = Annotated[float, Field(ge=-360, le=360)]
Sigma = Annotated[float, Field(gt=0, le=1000)]


class Section(BaseModel):
    """A part of the settings file. It refuses unknown keys, and never changes once read."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

"""Write the reference pages that come from the code: settings.md and commands.md."""

import inspect
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from emberhawk.cli.app import app
from emberhawk.settings import Settings
from emberhawk.settings.cameras import CameraSettings

DOCS = Path(__file__).parent
BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "over",
    "maximum": "up to",
    "exclusiveMaximum": "under",
}
COUNTS = {"maxLength": "characters", "maxItems": "items"}
SETTINGS_INTRODUCTION = """# Settings

`--config` names a TOML file in UTF-8, of up to 1 MiB. Paths in it count from its own folder, and
flags override it. An unknown key or a value out of range is refused, by name.
[`deploy/emberhawk.toml`](../deploy/emberhawk.toml) is an example for a bench, and
[`deploy/rigs`](../deploy/rigs) has three for aircraft. [Cameras](cameras.md) explains sources,
encodings and lenses, and [Location](location.md) the keys that place a fire."""
COMMANDS_INTRODUCTION = """# Commands

With `--json`, standard output is one message a line and nothing else. Bad input gives exit status 2
and one line that names the cause. [Training](training.md) has the commands that make a bundle."""
FOOTER = "`python docs/generate.py` writes this page from the code."


def settings_page() -> str:
    parts = [SETTINGS_INTRODUCTION, _keys_table(Settings)]
    for name, section in _sections(Settings).items():
        meaning = inspect.getdoc(section) or ""
        shared: Collection[str] = ()
        if name == "thermal":
            meaning += " It has the keys of [`[rgb]`](#rgb), and these."
            shared = CameraSettings.model_fields.keys() - {"kind"}
        parts += [f"## `[{name}]`", meaning, _keys_table(section, shared)]
    return "\n\n".join([*parts, FOOTER]) + "\n"


def commands_page() -> str:
    parts = [COMMANDS_INTRODUCTION]
    for name, command in _commands("emberhawk", typer.main.get_command(app)):
        arguments = [
            _metavar(each) for each in command.params if each.param_type_name == "argument"
        ]
        parts += [f"## `{' '.join([name, *arguments])}`", inspect.cleandoc(command.help or "")]
        rows = [_option_row(each) for each in command.params if each.param_type_name == "option"]
        parts += [_table(["Option", "Default", "Values", "Meaning"], rows)] if rows else []
    return "\n\n".join([*parts, FOOTER]) + "\n"


def _sections(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    kinds = {name: field.annotation for name, field in model.model_fields.items()}
    return {n: k for n, k in kinds.items() if inspect.isclass(k) and issubclass(k, BaseModel)}


def _keys_table(model: type[BaseModel], left_out: Collection[str] = ()) -> str:
    rows = [
        [f"`{key}`", _shown(schema.get("default")), _values(schema), schema["description"]]
        for key, schema in model.model_json_schema()["properties"].items()
        if key not in (*_sections(model), *left_out)
    ]
    return _table(["Key", "Default", "Values", "Meaning"], rows)


def _values(schema: dict[str, Any]) -> str:
    if "$ref" in schema or schema.get("type") == "object":
        return "a section"
    if "anyOf" in schema:
        return ", ".join(filter(None, map(_values, schema["anyOf"])))
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    bounds = [f"{word} {schema[key]:,.10g}" for key, word in BOUNDS.items() if key in schema]
    bounds += [f"of up to {schema[key]:,} {unit}" for key, unit in COUNTS.items() if key in schema]
    kinds = {"string": "text", "boolean": "true or false", "array": "a list", "null": ""}
    return " ".join([kinds.get(schema["type"], schema["type"]), *bounds])


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, each in command.commands.items():
        yield from _commands(f"{name} {word}", each)


def _metavar(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper())


def _option_row(option: Any) -> list[str]:
    name = " ".join(filter(None, [option.opts[0], option.metavar]))
    default = "required" if option.required else "" if option.is_flag else _shown(option.default)
    ends = {"from": option.min, "up to": option.max}
    bounds = " ".join(f"{word} {end:,.10g}" for word, end in ends.items() if end is not None)
    return [f"`{name}`", default, bounds, option.help or ""]


def _shown(value: object) -> str:
    return "" if value in (None, {}) else f"`{json.dumps(value, default=str)}`"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, *rows)]
    first, *rest = (f"| {line} |" for line in lines)
    return "\n".join([first, "|---" * len(head) + "|", *rest])


PAGES = {"settings.md": settings_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), "utf-8")

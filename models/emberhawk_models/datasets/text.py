"""Text files that people type and spreadsheets save."""

from pathlib import Path

from emberhawk.errors import InputError


def read_text(path: Path) -> str:
    text = path.read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def read_lines(path: Path) -> list[tuple[str, str]]:
    """Each line that is not blank, after the words that place it in a message."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(f"{path}, line {number}", line.strip()) for number, line in lines if line.strip()]

"""Still pictures, and folders of them."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps

from emberhawk.errors import InputError
from emberhawk.frames import MAX_SIDE, Array

MAX_PIXELS = 128_000_000
MAX_FILE_BYTES = 1 << 30
SUFFIXES = {".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
LIMIT = f"the limit of {MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} megapixels"

warnings.filterwarnings("ignore", module=r"PIL\.")  # it only reads headers here


def check_size(width: int, height: int, name: object) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width} x {height} is past {LIMIT}")


def check_file(path: Path) -> None:
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError(f"{path}: the file is empty")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_picture(path: Path) -> Array:
    """Upright, grey or BGR, at the file's own bit depth."""
    check_file(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_FILE_BYTES >> 30} GiB for a picture")
    with path.open("rb") as file:
        header = _read_header(file, path)
    try:
        # OpenCV darkens a TIFF with alpha, and its older builds do not turn a WebP.
        if header and (header.format == "WEBP" or (header.format, header.mode) == ("TIFF", "RGBA")):
            with Image.open(path) as picture:
                return np.array(ImageOps.exif_transpose(picture))[..., 2::-1].copy()
        pixels = cv2.imdecode(
            np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        )
    except (cv2.error, OSError, ValueError):
        pixels = None
    if pixels is None:
        raise InputError(f"{path}: not a readable picture")
    check_size(pixels.shape[1], pixels.shape[0], path)
    return pixels


def _read_header(file: BinaryIO, path: Path) -> Image.Image | None:
    """OpenCV cannot tell a picture's size without decoding all of it."""
    try:
        header = Image.open(file)
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the picture is past {LIMIT}") from None
    except Exception:
        return None  # OpenCV has the last word: it also reads 64-bit float TIFFs
    check_size(*header.size, path)
    try:
        header.verify()  # else libpng prints a complaint of its own
    except (OSError, SyntaxError):
        raise InputError(f"{path}: damaged or cut short") from None
    return header


def to_8_bits(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    return cv2.convertScaleAbs(pixels.astype(np.float32), alpha=255 / white)


def to_bgr(pixels: Array) -> Array:
    pixels = to_8_bits(pixels)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels


def list_pictures(folder: Path) -> list[Path]:
    """In the order a person would count them: 1, 2, 10. Hidden and other files are left out."""
    try:
        paths = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.is_file()]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    return in_counting_order(p for p in paths if not p.name.startswith("."))


def in_counting_order(paths: Iterable[Path]) -> list[Path]:
    def place(path: Path) -> tuple[list[int | str], Path]:
        parts = re.split(r"(\d+)", str(path.parent / path.stem).casefold())
        return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], path

    return sorted(paths, key=place)

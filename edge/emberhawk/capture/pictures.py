"""Still pictures, and folders of them."""

import io
import logging
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps

from emberhawk.errors import InputError
from emberhawk.frames import MAX_SIDE, Array

MAX_PIXELS = 128_000_000
MAX_FILE_BYTES = 1 << 30
HEIF_BRAND = re.compile(rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL)
SUFFIXES = {".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
SUFFIXES |= {".heic", ".heif", ".hif"}
LIMIT = f"the limit of {MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} megapixels"

DEEP_WHITES = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
BRIGHTEST_FLOAT = 16  # in a picture whose white is 1, highlights may go some way over

# For each EXIF orientation: whether to mirror, and then how many quarter turns to the left.
UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}

warnings.filterwarnings("ignore", module=r"PIL\.")  # its complaints name no file
log = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class PictureFile:
    """A picture that is not decoded yet. `header` is None where Pillow cannot read the format."""

    path: Path
    content: bytes
    header: Image.Image | None

    def pixels(self) -> Array:
        """Upright, grey or BGR, at the file's own bit depth."""
        try:
            pixels = self._decoded()
        except (cv2.error, OSError, ValueError, EOFError, RuntimeError, SyntaxError):
            pixels = None
        if pixels is None:
            cause = "damaged or cut short" if self.header else "not a readable picture"
            raise InputError(f"{self.path}: {cause}")
        check_size(pixels.shape[1], pixels.shape[0], self.path)
        return pixels

    def _decoded(self) -> Array | None:
        header = self.header
        if header and header.format in ("JPEG", "MPO") and header.mode in ("L", "RGB"):
            return self._jpeg(header)
        # OpenCV darkens a TIFF with alpha, and its older builds do not turn a WebP.
        see_through_tiff = header and header.format == "TIFF" and header.mode == "RGBA"
        if header and (header.format in ("WEBP", "HEIF") or see_through_tiff):
            upright = ImageOps.exif_transpose(header).convert("RGB")
            return cv2.cvtColor(np.asarray(upright), cv2.COLOR_RGB2BGR)
        as_stored = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        return cv2.imdecode(np.frombuffer(self.content, np.uint8), as_stored)

    def _jpeg(self, header: Image.Image) -> Array:
        """Under OpenCV, libjpeg prints its complaints itself, and names no file."""
        colours = "GRAY" if header.mode == "L" else "BGR"
        try:
            pixels = simplejpeg.decode_jpeg(self.content, colours, strict=True)
        except ValueError as error:
            pixels = simplejpeg.decode_jpeg(self.content, colours, strict=False)
            log.warning("%s: damaged, so part of it may be lost: %s", self.path, error)
        pixels = pixels[..., 0] if header.mode == "L" else pixels
        mirrored, turns = UPRIGHT.get(header.getexif().get(ExifTags.Base.Orientation, 1), (0, 0))
        return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, turns))


def open_picture(path: Path) -> PictureFile:
    check_file(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_FILE_BYTES >> 30} GiB for a picture")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    header = read_header(io.BytesIO(content), path)
    if header and header.format == "PNG":
        _check_png(content, path)
    return PictureFile(path, content, header)


def read_picture(path: Path) -> Array:
    """Upright, grey or BGR, at the file's own bit depth."""
    return open_picture(path).pixels()


def read_header(file: BinaryIO, path: Path) -> Image.Image | None:
    """OpenCV cannot tell a picture's size without decoding all of it."""
    if HEIF_BRAND.match(file.read(12)):
        from pi_heif import register_heif_opener

        register_heif_opener()
    try:
        header = Image.open(file)
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the picture is past {LIMIT}") from None
    except Exception:
        return None  # OpenCV has the last word: it also reads 64-bit float TIFFs
    check_size(*header.size, path)
    return header


def _check_png(content: bytes, path: Path) -> None:
    """Else libpng prints a complaint of its own."""
    try:
        Image.open(io.BytesIO(content)).verify()
    except (OSError, SyntaxError):
        raise InputError(f"{path}: damaged or cut short") from None


def to_8_bits(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    return cv2.convertScaleAbs(pixels.astype(np.float32), alpha=255 / _white(pixels))


def _white(pixels: Array) -> float:
    """Cameras store 10 or 12 bits in 16, and scripts store levels up to 255 as floats."""
    brightest = float(np.max(pixels, initial=0, where=np.isfinite(pixels)))
    if pixels.dtype.kind == "f" and brightest <= BRIGHTEST_FLOAT:
        return 1
    return next((white for white in DEEP_WHITES if brightest <= white), brightest)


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

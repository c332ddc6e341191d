"""Writing on a page that counts downwards, in whatever script the crew uses."""

import lzma
import textwrap
import unicodedata
from functools import cache
from io import BytesIO
from pathlib import Path

from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from emberhawk.ground.job import words

FONT = "Helvetica"
BOLD = "Helvetica-Bold"
# Every viewer has those two, with these letters. Other text takes a font that goes into the file.
BUILT_IN_LETTERS = frozenset(bytes(range(256)).decode("cp1252", "ignore") + "≥")
EMBEDDED_FONT = Path(__file__).with_name("font") / "wqy-microhei.ttc.xz"
MISSING = "□"
SMALL = 7.0
LETTER_SHARE = 0.45  # of the size; a little under the average width


def lacks_letters(text: str) -> bool:
    """Whether any of it will be written as `MISSING`."""
    return _typeset(text, FONT)[0] != _one_line(text)


def width_of(text: str, size: float, font: str = FONT) -> float:
    return stringWidth(*_typeset(text, font), size)


def fitted(text: str, width: float, size: float, font: str) -> str:
    """Cut short if need be."""
    text = _one_line(text)
    if width_of(text, size, font) <= width:
        return text
    text = text[: int(4 * width / size)]
    while text and width_of(f"{text}…", size, font) > width:
        text = text[:-1]
    return f"{text}…"


def wrapped(text: str, width: float, size: float) -> list[str]:
    """Capitals and Chinese are wider than the average letter, and a wide line would be cut."""
    letters = int(width / (LETTER_SHARE * size))
    while True:
        lines = textwrap.wrap(_one_line(text), letters)
        if all(width_of(line, size) <= width for line in lines):
            return lines
        letters -= 1


def write(
    canvas: Canvas, x: float, y: float, text: str, size: float, font: str = FONT, halo: bool = False
) -> None:
    text, font = _typeset(text, font)
    canvas.saveState()
    canvas.transform(1, 0, 0, -1, x, y)  # upright, on a page that counts downwards
    canvas.setFont(font, size)
    if halo:
        canvas.setFillColor("white", 0.75)
        canvas.rect(-0.5, -1, stringWidth(text, font, size) + 1, size, stroke=0, fill=1)
    canvas.setFillColor("black", 1)
    canvas.drawString(0, 0, text)
    canvas.restoreState()


def _one_line(text: str) -> str:
    """With each accent joined to its letter, as the fonts have them."""
    return " ".join(unicodedata.normalize("NFC", words.printable(text)).split())


def _typeset(text: str, font: str) -> tuple[str, str]:
    """The text as it will be written, and the font for it."""
    text = _one_line(text)
    if BUILT_IN_LETTERS.issuperset(text):
        return text, font
    embedded = _embedded_font()
    letters = (each if ord(each) in embedded.face.charToGlyph else MISSING for each in text)
    return "".join(letters), embedded.fontName


@cache
def _embedded_font() -> TTFont:
    """Latin, Greek, Cyrillic, Chinese, Japanese and Korean."""
    font = TTFont("WenQuanYiMicroHei", BytesIO(lzma.decompress(EMBEDDED_FONT.read_bytes())))
    registerFont(font)
    return font

"""The pages of the manual, and the code in them."""

import re
import shlex
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
PROGRAMS = ("emberhawk", "emberhawk-train", "emberhawk-export", "emberhawk-refit")
AS_THE_SERVICE = "sudo -u emberhawk "


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """Each line of a shell block that starts one of our programs, as words."""
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    split = (shlex.split(line.removeprefix(AS_THE_SERVICE), comments=True) for line in lines)
    return [words for words in split if words and words[0] in PROGRAMS]

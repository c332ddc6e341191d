"""The docs agree with the code, and with each other."""

import re
import runpy

import pytest
import tomli

from emberhawk import Settings
from manual import CHECKOUT, PAGES, blocks

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_generated_pages_are_current():
    for file, page in runpy.run_path(str(CHECKOUT / "docs" / "generate.py"))["PAGES"].items():
        assert (CHECKOUT / "docs" / file).read_text("utf-8") == page(), "run docs/generate.py"


@each_page
def test_links_lead_somewhere(page):
    link = r"""(?:\]\(|<img src=")(?!http)([^)#"]*)#?([^)"]*)"""
    for path, anchor in re.findall(link, page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_code_that_newcomers_are_sent_to_exists(page):
    code = [path.as_posix() for path in CHECKOUT.glob("[a-z]*/**/*.py")]
    for name in re.findall(r"`([\w/]+\.py)`", (CHECKOUT / page).read_text("utf-8")):
        assert any(path.endswith(f"/{name}") for path in code), name


@each_page
def test_settings_are_valid(page):
    for block in blocks(page, "toml"):
        Settings.model_validate(tomli.loads(block))

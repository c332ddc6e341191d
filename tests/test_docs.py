"""The docs agree with the code, and with each other."""

import re
import runpy
import socket
from contextlib import closing

import pytest
import tomli

from emberhawk import Fire, Settings
from emberhawk.links.link import Link
from emberhawk.messages import Stamper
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


def test_the_recipe_s_link_is_whole_and_sends_a_fire():
    recipe = {}
    exec(blocks(CHECKOUT / "CONTRIBUTING.md", "python")[0], recipe)
    facts = {"id": 1, "revision": 1, "sensors": ["rgb"], "labels": ["fire"], "score": 0.9}
    fire = Fire(**Stamper("hawk-1")(0), incident="5b1e77c0", **facts)
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        peer.settimeout(30)
        with closing(recipe["UdpLink"](peer.getsockname())) as link:
            assert all(hasattr(link, name) for name in vars(Link) if not name.startswith("_"))
            link.publish(fire)
            assert Fire.model_validate_json(peer.recv(65_535)) == fire


@each_page
def test_settings_are_valid(page):
    for block in blocks(page, "toml"):
        Settings.model_validate(tomli.loads(block))

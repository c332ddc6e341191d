"""A real Chromium that can reach only the page under test."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
BOXES = """selector => [...document.querySelectorAll(selector)]
    .map(element => element.getBoundingClientRect().toJSON())"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[OFFLINE])


def new_page(browser, width=1366, height=768):
    """Its `errors` has what the console called an error, and any request for another host."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.errors = []

    def requested(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "file:")):
            page.errors.append(f"asked for {request.url}")

    page.on("request", requested)
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    return page


def boxes(page, selector):
    """Found and measured at once. The page may redraw between a locator's two steps."""
    found = page.evaluate(BOXES, selector)
    assert found and all(box["width"] for box in found), f"{selector} is not shown"
    return found

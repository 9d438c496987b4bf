"""Headless Chromium, which draws the map in software."""

import shutil
from contextlib import contextmanager

import pytest

PATIENCE_MS = 90_000
_QUIET = "--disable-quic --disable-background-networking --disable-component-update --disable-sync"
_MAP = "document.getElementById('map').cityMap"


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*_QUIET.split(), "--use-angle=swiftshader"]
        )


@contextmanager
def opened(browser, address, *, width=1100, **options):
    """Fail if the page logs an error, or asks for anything but its own files."""
    page, faults = (
        browser.new_page(viewport={"width": width, "height": 750}, reduced_motion="reduce", **options),
        [],
    )
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda it: "GL Driver Message" in it.text or faults.append(it.text))
    page.on("pageerror", lambda it: faults.append(it.stack))
    page.on("request", lambda it: it.url.startswith((address, "data:", "blob:")) or faults.append(it.url))
    page.goto(address)
    try:
        yield page
    finally:
        page.close()
        assert not faults, faults


def settle(page):
    """Wait until the map has drawn all that it has."""
    page.locator("#map[data-drawn]").wait_for()
    page.evaluate(
        f"async () => {{ await {_MAP}.ready; {_MAP}.map.triggerRepaint(); await {_MAP}.map.once('idle') }}"
    )


def camera(page):
    return page.evaluate(f"[{_MAP}.map.getCenter().toArray(), {_MAP}.map.getZoom()]")


def click_at(page, spot, *, by_touch=False):
    """Bring a position to the right of any card, and click it."""
    canvas = page.locator("#map .canvas canvas")
    position = {"x": 0.8 * (box := canvas.bounding_box())["width"], "y": box["height"] / 2}
    page.evaluate(
        f"([center, x]) => {{ {_MAP}.map.easeTo({{ center, zoom: 14, offset: [x, 0], duration: 0 }}) }}",
        [spot, 0.3 * box["width"]],
    )
    (canvas.tap if by_touch else canvas.click)(position=position)

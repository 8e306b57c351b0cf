"""Checks that any page should pass."""

import os
from pathlib import Path

from tests.process import ROOT

AXE = Path(os.environ.get("THOLOS_AXE", ROOT / "build/node_modules/axe-core/axe.min.js"))
PHONE = {"width": 390, "height": 844}


def axe_violations(page):
    """axe-core's serious and critical findings on the page as it stands, in both themes."""
    assert AXE.exists(), "Install axe-core first: npm install --no-save --prefix build axe-core"
    page.evaluate(AXE.read_text())
    found = []
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        # Preloading would fetch the stylesheets again, to no purpose.
        for violation in page.evaluate("axe.run({preload: false})")["violations"]:
            if violation["impact"] in ("serious", "critical"):
                found += [f"{theme}: {violation['id']}: {node['html'][:200]}" for node in violation["nodes"]]
    return found


def scrolls_sideways(page):
    """Whether the page is wider than a phone."""
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    wider = page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
    page.set_viewport_size(size)
    return wider


SMALL_TARGETS = """() => [...document.querySelectorAll("a, button, input, select, summary, textarea")]
    .filter((control) => control.checkVisibility() && !control.matches(".skip"))
    // A link inside a text is as high as its line.
    .filter((control) => control.localName !== "a" || getComputedStyle(control).display !== "inline")
    .filter((one) => ![one, ...(one.matches("[type=checkbox]") ? one.labels : [])].some((part) => {
        const { width, height } = part.getBoundingClientRect();
        return Math.min(width, height) >= 43.5;
    }))
    .map((control) => `under 44 px: ${control.outerHTML.slice(0, 160)}`)"""


def small_targets(page):
    """The controls that are too small for a finger, on a phone."""
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    found = page.evaluate(SMALL_TARGETS)
    page.set_viewport_size(size)
    return found

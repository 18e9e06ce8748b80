"""What the tests of the pages share: one browser, one folder, and the checks of every page."""

import atexit
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path
from typing import Any

from browser import Browser, found

TPUSIM = Path(os.environ["TPUSIM"])
DATA = Path(__file__).resolve().parents[1] / "data"
KEPT = os.environ.get("TPUSIM_KEEP_PAGES")
SCRATCH = Path(tempfile.mkdtemp())
FOLDER = Path(KEPT) if KEPT else SCRATCH
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

TIMELINE = "svg[aria-label=timeline]"
# The charts of a run's page.
PREDICTED = {"timeline", "roofline"}
SIMULATED = PREDICTED | {"network"}

# Markup and shell syntax. Were any of it obeyed, it would leave an element or a file.
HOSTILE = "<b id=obeyed>it's \"$(touch obeyed)\" `touch obeyed`;!a&lt;*"

# The rendered size of each piece of text, which for a scaled drawing is not its font's.
TEXT_SIZES = """(() => {
  const sizes = [];
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode.parentElement;
    const matrix = node.getScreenCTM?.();
    sizes.push(parseFloat(getComputedStyle(node).fontSize)
      * (matrix ? Math.hypot(matrix.a, matrix.b) : 1));
  }
  return sizes;
})()"""
CUT_OFF_LABELS = """[...document.querySelectorAll("svg text")].filter((text) => {
  const [inner, outer] = [text, text.ownerSVGElement].map((node) => node.getBoundingClientRect());
  return inner.left < outer.left - 1 || inner.right > outer.right + 1;
}).map((text) => text.textContent)"""

CUT_OFF_TABLES = """[...document.querySelectorAll(".scrolls")]
  .filter((node) => node.scrollWidth > node.clientWidth)
  .map((node) => node.querySelector("tr").innerText)"""


@cache
def the_browser() -> Browser:
    browser = Browser(SCRATCH / "profile")
    atexit.register(browser.close)
    return browser


def number(text: str) -> float:
    digits = re.search(r"[−+]?\d[\d,.]*", text)
    assert digits, f"no number in {text!r}"
    return float(digits[0].replace(",", "").replace("−", "-").rstrip("."))


def write_llama(name: str = "config.json", width: int = 256) -> str:
    (FOLDER / name).write_text(json.dumps({
        "model_type": "llama", "hidden_size": width, "intermediate_size": 2 * width,
        "num_hidden_layers": 12, "num_attention_heads": width // 64, "vocab_size": 1000}))
    return name


@cache
def make_page(name: str, *words: str, status: int = 0) -> Any:
    """Writes NAME.html, and gives the same command's JSON report, if it has one."""
    done = subprocess.run([str(TPUSIM), *words, "--html", f"{name}.html", "--json", "-"],
                          cwd=FOLDER, capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{words} exited with {done.returncode}: {done.stderr}"
    return json.loads(done.stdout) if done.stdout else None


class PageTest(unittest.TestCase):
    def setUp(self) -> None:
        self.browser = the_browser()

    def tearDown(self) -> None:
        errors, self.browser.errors = self.browser.errors, []
        self.assertEqual(errors, [])
        self.assertFalse((FOLDER / "obeyed").exists())

    def open(self, name: str, place: str = "", width: int = 1240) -> None:
        self.browser.open((FOLDER / f"{name}.html").as_uri() + place, width)
        self.assertEqual(self.browser.value("document.body.dataset.state"), "drawn")
        self.check_text()

    def check_text(self) -> None:
        text = self.browser.value("document.querySelector('main').innerHTML + tipBox.textContent")
        self.assertEqual(re.findall(r".{0,60}(?:NaN|Infinity|undefined|\[object|>null<)", text), [])
        self.assertIsNone(self.browser.value("document.getElementById('obeyed')"))

    def check_page(self, name: str, charts: set[str], place: str = "") -> None:
        """At 800 px it is readable, and the Tab and arrow keys reach each chart's values."""
        browser = self.browser
        self.open(name, place)
        if KEPT:
            browser.screenshot(FOLDER / f"{name}{place}.png")
        browser.resize(800)
        browser.settle()
        browser.settle()
        self.assertGreaterEqual(min(browser.value(TEXT_SIZES)), 12)
        self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), 800)
        self.assertEqual(browser.value(CUT_OFF_LABELS), [])
        self.assertEqual(set(browser.value(
            "[...document.querySelectorAll('svg')].filter(n => n.tabIndex === 0)"
            ".map(n => n.ariaLabel)")), charts)
        for chart in charts:
            browser.focus(f"svg[aria-label={chart}]")
            for key in ("ArrowRight", "ArrowDown", "End"):
                browser.press(key)
                self.assertRegex(browser.tip(), r"\d", f"{chart} after {key}")
            self.check_text()

    def check_run_page(self, name: str, charts: set[str], place: str = "") -> None:
        self.check_page(name, charts, place)
        self.assertEqual(self.browser.value(CUT_OFF_TABLES), [])
        shares = re.findall(r"(?<![−+\d.,])[\d.,]+%", self.browser.text("main"))
        self.assertLessEqual(max(map(number, shares)), 100)

    def path(self) -> list[str]:
        return self.browser.texts(".path > span")

    def rows(self, within: str, heading: str = "") -> list[dict[str, str]]:
        """Of the first table in the part with that label that has this heading."""
        cell = found(f'[aria-label="{within}"] th', heading)
        return self.browser.rows(f"{cell}.closest('table')")

    def tile(self, name: str) -> str:
        return str(self.browser.value(f"{found('.tile .name', name)}.nextSibling.textContent"))

    def run_copied(self, title: str, more: str = "--json -") -> Any:
        """Presses a command's Copy button, and pastes the clipboard into a shell."""
        self.browser.click(f'.command[aria-label="{title}"] button')
        command = self.browser.value("navigator.clipboard.readText()")
        self.assertEqual(command, self.browser.text(f'.command[aria-label="{title}"] code'))
        done = subprocess.run(
            ["sh", "-c", f"{command} {more}"], cwd=FOLDER, capture_output=True, text=True,
            env={**os.environ, "PATH": f"{TPUSIM.parent}:{os.environ['PATH']}"}, check=False)
        self.assertEqual(done.returncode, 0, f"{command}: {done.stderr}")
        return json.loads(done.stdout)

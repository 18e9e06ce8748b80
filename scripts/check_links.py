#!/usr/bin/env python3
"""Check that each relative link of the Markdown pages leads to a file, and to a heading of it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def prose(page: Path) -> list[tuple[int, str]]:
    """The numbered lines outside code blocks."""
    lines = []
    inside = False
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), 1):
        if line.startswith("```"):
            inside = not inside
        elif not inside:
            lines.append((number, line))
    return lines


def anchors(page: Path) -> set[str]:
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    found: set[str] = set()
    for _, line in prose(page):
        if heading := re.match(r"#+ +(.*)", line):
            name = re.sub(r"[^\w\- ]", "", heading[1].lower()).replace(" ", "-")
            anchor, repeats = name, 0
            while anchor in found:
                repeats += 1
                anchor = f"{name}-{repeats}"
            found.add(anchor)
    return found


def faults(page: Path) -> list[str]:
    found = []
    for number, line in prose(page):
        for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", line)):
            if "://" in link:
                continue
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            place = f"{page.relative_to(ROOT)}:{number}: {link}"
            if not target.exists():
                found.append(f"{place}: no such file")
            elif anchor and not (target.is_file() and anchor in anchors(target)):
                found.append(f"{place}: no such heading")
    return found


def main() -> int:
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("tests/data/**/*.md")]
    found = [fault for page in sorted(pages) for fault in faults(page)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

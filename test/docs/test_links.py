"""The manual's links lead somewhere, and the README leads to all of it."""

import re

import pytest

from harness import ROOT
from harness.manual import DOCS, PAGES, read_prose

LINKING = [*PAGES, *sorted(DOCS.glob("reference/*.md"))]


def list_links(page):
    """The file and the anchor of each link within the repository."""
    prose = re.sub(r"`[^`\n]*`", "", read_prose(page))
    for target in re.findall(r"\]\(([^)]*)\)", prose):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def list_anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.M)
    return [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", LINKING, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in list_links(page)
        if not path.exists() or (anchor and list_anchors(path).count(anchor) != 1)
    ]
    assert not broken


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert not set(others) - {path for path, _ in list_links(readme)}

"""Reads the README and the pages under docs/."""

import re

from harness import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"^```(\S*)\n(.*?)^```$", re.M | re.S)


def read_blocks(page):
    """The language and the text of each fenced block."""
    return FENCED.findall(page.read_text())


def read_prose(page):
    return FENCED.sub("", page.read_text())


def list_commands(language, text):
    """The commands of a script, or those after the prompts of a transcript."""
    if language != "sh":
        return re.findall(r"^\$ (.*)", text, re.M)
    lines = text.replace("\\\n", " ").splitlines()
    commands = [re.sub(r"(^|\s+)#.*", "", line) for line in lines]
    return [command for command in commands if command]

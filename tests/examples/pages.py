"""Reading the code out of a page of the manual."""

import re
from typing import NamedTuple

from tests.examples.programs import ROOT


class Block(NamedTuple):
    """A fenced block, and the prose between the previous one and it."""

    prose: str
    language: str
    code: str


def blocks_of(page, heading=None):
    text = (ROOT / "docs" / page).read_text("utf-8")
    if heading:
        [text] = re.findall(rf"^## {re.escape(heading)}\n(.*?)(?=^## |\Z)", text, re.M | re.S)
    return [Block(*found) for found in re.findall(r"(.*?)^```(\w+)[^\n]*\n(.*?)^```", text, re.M | re.S)]


def code_in(blocks, language):
    return [block.code for block in blocks if block.language == language]

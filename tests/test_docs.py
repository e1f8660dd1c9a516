"""The reference is what the code says, and the manual's links lead somewhere."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from docs.reference import generate

ROOT = Path(__file__).parents[1]


def test_the_reference_describes_everything_and_is_current():
    pages = generate.pages()
    assert generate.undescribed(pages) == []
    stale = [path.name for path, page in pages.items() if path.read_text("utf-8") != page]
    assert not stale, "Run `make reference`, which is `python -m docs.reference.generate`."


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = (tokens(page)[at + 1].content for at, token in enumerate(tokens(page)) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for token in (child for block in tokens(page) for child in (block, *(block.children or ()))):
        yield from filter(None, map(token.attrGet, ("href", "src")))
        if token.type.startswith("html"):
            yield from re.findall(r'(?:href|src)="(.*?)"', token.content)


def test_every_relative_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]:
        for link in (link for link in map(urlsplit, links(page)) if not link.scheme):
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link.geturl()}")
    assert broken == []

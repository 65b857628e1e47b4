import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def relative_links(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    addresses = (token.attrs.get("href") or token.attrs.get("src") for token in inline)
    return [address for address in addresses if address and not re.match(r"\w+:", address)]


def anchors_of(page):
    tokens = tokens_of(page)
    headings = (tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, address):
    path, _, anchor = address.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_every_relative_link_leads_to_a_file_and_its_heading():
    links = [(page, address) for page in PAGES for address in relative_links(page)]
    assert len(links) > len(PAGES)
    assert [f"{page.name}: {address}" for page, address in links if not resolves(page, address)] == []

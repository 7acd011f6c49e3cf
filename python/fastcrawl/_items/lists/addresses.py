"""Finds the link that stands for a record, and tells which links lead to pages of their own."""

import re
from typing import Any

from fastcrawl._items.lists import names
from fastcrawl._items.lists.controls import is_action_link, is_more_link
from fastcrawl._items.lists.outline import AUTHOR, DATE, IMAGE, Node, has_route
from fastcrawl._items.lists.records import Record
from fastcrawl._items.lists.titles import is_only_a_value

POST_ANCHOR = re.compile(
    r"#(?:post|comment|entry|msg|message|reply|p|c)[-_]?\d+$|/threads/[^/]++/post-\d+$", re.IGNORECASE
)
"""The end of a link to one post of a thread."""
_FIELDS_OF_OTHER_PAGES = (names.AUTHOR, names.CATEGORY, names.TAGS, "brand")


def find_href(record: Record, elements: list[Node], title: Node | None) -> str | None:
    """Gives the title's link, or else one that stands for the whole record, such as "Read more"."""
    if title and title.link and title.link.href and not is_action_link(title.link):
        return title.link.href
    anchors = [node for node in elements if node is node.link and not is_action_link(node)]
    links = [link for link in anchors if link.href and not _leads_elsewhere(link)]
    own = [link for link in anchors if link.href and title and title.holds(link)]
    own += [link for link in links if is_more_link(link) or "bookmark" in link.get("rel")]
    if title and not record.marks & AUTHOR:
        # Such a link is on the picture, or is spread over the whole card.
        own += [link for link in links if not link.chars]
    own += [link for link in anchors if _is_permalink(link, title)]
    if title:
        own += links
    elif not record.marks & DATE:
        own += [link for link in links if link.marks & IMAGE or link is record.first]
    return own[0].get("href") if own else None


def page_links(items: list[dict[str, Any]], page_url: str) -> list[str]:
    """Gives each other page that the items link to, once."""
    urls = [item["url"] for item in items if item.get("url", "").startswith(("http://", "https://"))]
    subjects = {item.get(names.TITLE, "").removeprefix("Re:").strip() for item in items}
    if 2 * len(subjects) <= len(items) + 1:
        # If these are the posts of one thread, the link of each leads to that thread again.
        urls = [url for url in urls if not POST_ANCHOR.search(url)]
    pages = (url if has_route(url) else url.partition("#")[0] for url in urls)
    return [url for url in dict.fromkeys(pages) if url != page_url]


def _leads_elsewhere(link: Node) -> bool:
    if link.is_profile_link or (link.is_in_sentence and not is_more_link(link)):
        return True
    return names.name_of(link) in _FIELDS_OF_OTHER_PAGES


def _is_permalink(link: Node, title: Node | None) -> bool:
    """Tells a post's link to itself from one to a post that it quotes, by its date, number or title."""
    is_own = bool(link.marks & DATE) or is_only_a_value(link) or (title is not None and link is title.link)
    return is_own and bool(POST_ANCHOR.search(link.get("href")))

"""Recognizes the requests by which a page's script changes something, such as marking a message as read.

Scripts also read by POST, and send tokens when they read. So a verb counts, in the URL or in the body.
A token counts only if it comes with a command that does not say that it reads.
"""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastcrawl import _core
from fastcrawl._model.form_encoding import fields_in
from fastcrawl._model.reasons import HARMFUL
from fastcrawl._settings import Settings

_METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_COMMAND_FIELDS = ("action", "do", "op", "cmd", "task", "call")
_TOKEN_FIELD = re.compile(r"nonce|[cx]srf|sectok|sesskey|^_?token$", re.IGNORECASE)
_READS = re.compile(
    "get|load|fetch|query|list|search|find|filter|sort|more|next|pag|scroll|view|show|render|display|parse",
    re.IGNORECASE,
)
_GRAPHQL_MUTATION = re.compile(r"^\s*mutation\b", re.MULTILINE)
_GRAPHQL_QUERY = re.compile(r"\s*(?:query\b|fragment\b|\{)")
_WORD = re.compile("[A-Z]?[a-z]+")
_READING_WORDS = re.compile("load|loadmore|more|fetch|get|search|query|queries|list|next|paginate")
_WRITING_WORDS = re.compile("add|save|set|mark|seen|read|track|log|vote|cart")
_POSITION_FIELD = re.compile(
    r"paged?|page_?(?:number|no|index|token)|offset|cursor|after|skip", re.IGNORECASE
)
_STRICT_RULES = Settings().with_credentials().rules("any")


def is_mutation(url: str, headers: Mapping[str, str], body: bytes | None) -> bool:
    """Whether a request may change something. The names of the headers must be in lower case."""
    if _core.has_command(url) or any(headers.get(name, "GET").upper() != "GET" for name in _METHOD_OVERRIDES):
        return True
    if not body:
        return False
    fields = fields_in(headers.get("content-type", ""), body)
    if any(name == "query" and _GRAPHQL_MUTATION.search(value) for name, value in fields):
        return True
    query = urlencode(fields, errors="replace")
    return _core.has_command(f"{_core.origin_of(url)}/?{query}") or _is_signed_command(
        f"{urlsplit(url).query}&{query}"
    )


def is_action(url: str) -> bool:
    """Whether a link would be skipped in a crawl that has credentials."""
    return _STRICT_RULES.refusal(url) in HARMFUL


def only_reads(url: str, method: str, headers: Mapping[str, str], body: bytes | None) -> bool:
    """Whether a request is sure to change nothing. It judges those that follow a press of our choosing."""
    if is_mutation(url, headers, body) or _STRICT_RULES.refusal(url, is_requested=True) in HARMFUL:
        return False
    if method != "POST":
        return True
    parts = urlsplit(url)
    fields = [*parse_qsl(parts.query), *fields_in(headers.get("content-type", ""), body or b"")]
    if any(name == "query" and _GRAPHQL_QUERY.match(value) for name, value in fields):
        return True
    commands = [value for name, value in fields if name in (*_COMMAND_FIELDS, "operationName")]
    named = " ".join(commands) or parts.path.rstrip("/").rpartition("/")[2]
    words = {word.lower() for word in _WORD.findall(named)}
    if any(map(_WRITING_WORDS.fullmatch, words.union(_WORD.findall(parts.path.lower())))):
        return False
    has_position = not commands and any(_POSITION_FIELD.fullmatch(name) for name, _ in fields)
    return has_position or any(map(_READING_WORDS.fullmatch, words))


def _is_signed_command(query: str) -> bool:
    fields = parse_qsl(query)
    commands = [value for name, value in fields if name in _COMMAND_FIELDS]
    has_token = any(_TOKEN_FIELD.search(name) for name, _ in fields)
    return has_token and bool(commands) and not any(map(_READS.search, commands))

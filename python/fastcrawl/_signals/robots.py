"""The usage signals in a robots.txt: Content-Signal, Content-Usage, License, and rules for training bots."""

import codecs
import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl._model.robots import product_token
from fastcrawl._model.signals import Source
from fastcrawl._signals.mapping import TRAINING_CRAWLERS, statement_of
from fastcrawl._signals.paths import LongestMatch
from fastcrawl._signals.preferences import FIELDS
from fastcrawl._signals.statements import Purpose, Signal, Statement

MAX_ROBOTS_BYTES = 500 * 1024
"""The core reads as much of the file (RFC 9309, section 2.5)."""
MAX_LICENSES = 8

_ANY_AGENT = "*"
_AGENT_FIELDS = ("user-agent", "useragent", "user agent")
_ACCESS_FIELDS = ("allow", "disallow")
_LICENSE_FIELD = "license"
_KEYWORDS = [word.lower().encode() for word in (*FIELDS, _LICENSE_FIELD, *TRAINING_CRAWLERS)]
_PATH_AND_REST = re.compile(rb"(/\S*)?(.*)")
_WHOLE_SITE = b"/"
_REFUSAL_FIRST = {False: 0, True: 1, None: 2}


class _Line(NamedTuple):
    number: int
    name: str
    value: bytes
    text: str


@dataclasses.dataclass(eq=False)
class _Group:
    agents: set[str] = dataclasses.field(default_factory=set)
    rules: list[_Line] = dataclasses.field(default_factory=list)


class _PathRule(NamedTuple):
    pattern: bytes
    statement: Statement


class RobotsSignals:
    """What one robots.txt says to the crawler with this product token."""

    def __init__(self, body: bytes, agent: str) -> None:
        lines = list(_lines(body)) if _may_have_signals(body) else []
        ungrouped, *groups = _groups(lines)
        ours = [group for group in groups if agent in group.agents]
        ours = ours or [group for group in groups if _ANY_AGENT in group.agents]
        our_rules = [line for group in ours for line in group.rules]

        self._rule_sets: list[_PreferenceRules | _CrawlerRules] = []
        for name in FIELDS:
            rules = [_path_rule(line) for line in our_rules if line.name == name]
            rules += [_refusals_of(_path_rule(line)) for line in ungrouped.rules if line.name == name]
            if rules := [rule for rule in rules if rule.statement.has_answers]:
                self._rule_sets.append(_PreferenceRules(rules))
        if crawlers := _named_training_crawlers(groups):
            self._rule_sets.append(_CrawlerRules(crawlers))

        licenses = [line for line in lines if line.name == _LICENSE_FIELD and line.value]
        self._licenses = [
            statement_of(Signal.RSL, Source.ROBOTS_TXT, line.text, {}, line.number)
            for line in licenses[:MAX_LICENSES]
        ]

    def __bool__(self) -> bool:
        return bool(self._rule_sets or self._licenses)

    def statements(self, url: str) -> list[Statement]:
        return [each for rules in self._rule_sets for each in rules.statements(url)] + self._licenses


class _PreferenceRules:
    """Our lines of Content-Signal, or of Content-Usage. The longest path decides; a refusal wins a tie."""

    def __init__(self, rules: Sequence[_PathRule]) -> None:
        self._by_purpose = {purpose: _candidates(rules, purpose) for purpose in Purpose}
        self._matchers = {
            purpose: LongestMatch([rule.pattern for rule in candidates])
            for purpose, candidates in self._by_purpose.items()
        }
        has_paths = any(rule.pattern != _WHOLE_SITE for rule in rules)
        self._for_every_url = None if has_paths else self._match("http://any/")

    def statements(self, url: str) -> list[Statement]:
        return self._for_every_url or self._match(url)

    def _match(self, url: str) -> list[Statement]:
        decided: dict[Statement, list[Purpose]] = {}
        for purpose, matcher in self._matchers.items():
            if (index := matcher.index(url)) is not None:
                decided.setdefault(self._by_purpose[purpose][index].statement, []).append(purpose)
        return [statement.limited_to(purposes) for statement, purposes in decided.items()]


def _candidates(rules: Sequence[_PathRule], purpose: Purpose) -> list[_PathRule]:
    """The rules that can decide a purpose, with refusals first.

    In AIPREF the longest rule replaces all others, even for a purpose that it leaves out. Content Signals has
    no such provision, so there a shorter rule still holds for that purpose.
    """
    candidates = [
        rule
        for rule in rules
        if rule.statement.signal is Signal.AIPREF or rule.statement.allows(purpose) is not None
    ]
    return sorted(candidates, key=lambda rule: _REFUSAL_FIRST[rule.statement.allows(purpose)])


class _CrawlerRules:
    """The Allow and Disallow lines for training crawlers. The first crawler that is shut out is quoted."""

    def __init__(self, crawlers: dict[str, list[_Line]]) -> None:
        self._crawlers = []
        self._statements: dict[tuple[str, int], Statement] = {}
        for name, lines in crawlers.items():
            allowing = {index for index, line in enumerate(lines) if line.name == "allow"}
            self._crawlers.append((name, lines, LongestMatch([line.value for line in lines], allowing)))

    def statements(self, url: str) -> list[Statement]:
        for name, lines, matcher in self._crawlers:
            if (index := matcher.index(url)) is not None:
                return [self._refusal(name, lines[index])]
        return []

    def _refusal(self, name: str, line: _Line) -> Statement:
        key = (name, line.number)
        if key not in self._statements:
            text = f"{line.text} (User-agent: {name})"
            self._statements[key] = statement_of(
                Signal.TRAINING_CRAWLERS, Source.ROBOTS_TXT, text, {name: False}, line.number
            )
        return self._statements[key]


def _named_training_crawlers(groups: Sequence[_Group]) -> dict[str, list[_Line]]:
    """The access rules of each training crawler that has any. Of crawlers with the same groups, one is kept.

    A group that is also for `*` treats all crawlers alike, and so says nothing about training.
    """
    specific = [group for group in groups if _ANY_AGENT not in group.agents]
    names: dict[tuple[_Group, ...], str] = {}
    for name in TRAINING_CRAWLERS:
        token = name.lower()
        names.setdefault(tuple(group for group in specific if token in group.agents), name)
    rules = {
        name: [line for group in its_groups for line in group.rules if line.name in _ACCESS_FIELDS]
        for its_groups, name in names.items()
    }
    return {name: lines for name, lines in rules.items() if lines}


def _path_rule(line: _Line) -> _PathRule:
    signal, read = FIELDS[line.name]
    match = _PATH_AND_REST.match(line.value)
    assert match
    preferences = read(match[2].decode(errors="replace"))
    statement = statement_of(signal, Source.ROBOTS_TXT, line.text, preferences, line.number)
    return _PathRule(match[1] or _WHOLE_SITE, statement)


def _refusals_of(rule: _PathRule) -> _PathRule:
    return _PathRule(rule.pattern, rule.statement.limited_to(rule.statement.purposes(False)))


def _may_have_signals(body: bytes) -> bool:
    start = body[:MAX_ROBOTS_BYTES].lower()
    return any(keyword in start for keyword in _KEYWORDS)


def _lines(body: bytes) -> Iterator[_Line]:
    """The lines that have a name and a value, numbered and cut as the core does it."""
    lines = body[:MAX_ROBOTS_BYTES].removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    if len(body) > MAX_ROBOTS_BYTES and not lines[-1].endswith((b"\n", b"\r")):
        lines.pop()
    for number, line in enumerate(lines, 1):
        text = line.partition(b"#")[0].strip()
        parts = text.split(b":" if b":" in text else None, 1)
        if len(parts) == 2:
            name = parts[0].strip().lower().decode(errors="replace")
            yield _Line(number, name, parts[1].strip(), text.decode(errors="replace"))


def _groups(lines: Sequence[_Line]) -> list[_Group]:
    """The groups of the file. The first has no agents, and holds the rules before the first User-agent."""
    groups = [_Group()]
    for line in lines:
        if line.name in _AGENT_FIELDS:
            if groups[-1].rules or len(groups) == 1:
                groups.append(_Group())
            if line.value.split()[:1] == [b"*"]:
                groups[-1].agents.add(_ANY_AGENT)
            elif token := product_token(line.value.decode(errors="replace")):
                groups[-1].agents.add(token)
        elif line.name in _ACCESS_FIELDS or line.name in FIELDS:
            groups[-1].rules.append(line)
    return groups

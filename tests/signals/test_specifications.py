"""The examples of each specification, and what it says about order and errors."""

import json

import pytest

from fastcrawl._signals.usage import SiteSignals

SITE = "https://site.test"
NOTHING = (None, None, None)
NO_TRAINING = (None, None, False)
NO_AI = (None, False, False)
ANY_AI = (None, True, True)


def usage_of(path="/", *, robots="", tdmrep="", agent="fastcrawl/1.0", **page):
    file = tdmrep if isinstance(tdmrep, str) else json.dumps(tdmrep)
    return SiteSignals(agent, robots.encode(), file.encode()).usage(SITE + path, **page)


def answers(path="/", **sources):
    """The answers for search, ai-input and ai-train."""
    usage = usage_of(path, **sources).as_json()
    return usage["search"], usage["ai_input"], usage["ai_train"]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("Content-Signal", "search=yes, ai-train=no", (True, None, False)),
        ("Content-Signal", "ai-train=no, search=yes, ai-input=no", (True, False, False)),
        ("Content-Signal", "ai-train=yes, search=yes, ai-input=yes", (True, True, True)),
        ("Content-Signal", "ai-train=no, ai-train=yes", NO_TRAINING),
        ("Content-Signal", "search=yes AI_Train = No", NO_TRAINING),
        ("Content-Signal", "ai-train=yesterday, search=nothing, use=reference", NOTHING),
        ("Content-Signal", "blog/ search=yes, ai-train=yes", NOTHING),
        # The latest vocabulary of AIPREF.
        ("Content-Usage", "train-ai=n", NO_TRAINING),
        ("Content-Usage", "train-ai=y, search=n", (False, None, True)),
        ("Content-Usage", "ai-use=n", (None, False, None)),
        ("Content-Usage", 'train-ai=y, train-ai, search=n, search="n"', NOTHING),
        ("Content-Usage", "train-ai;allow=n, train-ai=y", (None, None, True)),
        ("Content-Usage", 'train-ai;has;parameters="?";', NOTHING),
        ("Content-Usage", "train-ai=n;until=2030, new-label=y", NO_TRAINING),
        # Its earlier drafts, in which a category inherits from the one that contains it.
        ("Content-Usage", "train-ai=y, train-genai=n", NO_TRAINING),
        ("Content-Usage", "ai=y, genai=n", NO_TRAINING),
        ("Content-Usage", 'train-ai=y, train-ai="n", train-genai=n, train-genai, all=n, all=()', NOTHING),
        ("Content-Usage", "train-genai=y", NOTHING),
        ("Content-Usage", "train-ai=n, train-genai=y", NO_TRAINING),
        ("Content-Usage", "bots=n, search=y", (True, False, False)),
        ("Content-Usage", "all=y, train-ai=n", (True, True, False)),
        ("Content-Usage", "tdm=n, inference=y", (False, True, False)),
        ("Content-Usage", "ai-output=n", (False, False, None)),
        ("Content-Usage", "ai-output=n, search=y", (True, False, None)),
        # A dictionary that does not parse gives no consent, and keeps its refusals.
        ("Content-Usage", "Train-AI=y", NOTHING),
        ("Content-Usage", "train-ai=y,", NOTHING),
        ("Content-Usage", "train-ai=yes", NOTHING),
        ("Content-Usage", "search=y train-ai=n", NO_TRAINING),
        ("Content-Usage", "all=y, train-ai=no", (True, True, False)),
    ],
)
def test_a_value_means_the_same_in_a_header_and_in_robots_txt(name, value, expected):
    assert answers(headers=[(name, value)]) == expected
    assert answers(robots=f"User-Agent: *\n{name}: {value}\nAllow: /") == expected


AIPREF_EXAMPLE = """\
User-Agent: *
Allow: /
Disallow: /never/
Content-Usage: train-ai=n
Content-Usage: /ai-ok/ train-ai=y

User-Agent: ExampleBot
Allow: /
Content-Usage: train-ai=y
"""


@pytest.mark.parametrize(
    ("agent", "path", "line", "allowed"),
    [("other", "/test", 4, False), ("other", "/ai-ok/test", 5, True), ("examplebot/2", "/test", 9, True)],
)
def test_aipref_takes_the_longest_path_in_our_group(agent, path, line, allowed):
    [statement] = usage_of(path, robots=AIPREF_EXAMPLE, agent=agent).statements
    assert (statement.line, statement.ai_train) == (line, allowed)


@pytest.mark.parametrize(
    ("rules", "path", "expected"),
    [
        (["/a train-ai=y", "/a train-ai=n"], "/a", NO_TRAINING),
        (["/a search=y", "/a\ttrain-ai=n"], "/a", (True, None, False)),
        (["/a* search=n, train-ai=y", "/ab search=y, train-ai=n"], "/ab", (False, None, False)),
        (["train-ai=n", "/a search=y"], "/a", (True, None, None)),
        (["train-ai=n", "/a TRAIN-AI=y"], "/a", NO_TRAINING),
        (["/*.pdf$ train-ai=n"], "/a/b.pdf", NO_TRAINING),
        (["/*.pdf$ train-ai=n"], "/a/b.pdf?c", NOTHING),
        (["/é%20b train-ai=n # why"], "/%C3%A9%20b", NO_TRAINING),
    ],
)
def test_aipref_rules_with_paths(rules, path, expected):
    robots = "User-agent: *\n" + "".join(f"Content-Usage: {rule}\n" for rule in rules)
    assert answers(path, robots=robots) == expected


def test_content_signals_for_paths_in_groups_that_are_merged():
    robots = (
        "User-Agent: *\nContent-Signal: /about ai-train=yes, search=yes, ai-input=yes\nAllow: /about\n\n"
        "User-Agent: *\nContent-Signal: /blog/ ai-train=no, search=yes, ai-input=no\nAllow: /blog/\n"
    )
    assert answers("/about", robots=robots) == (True, True, True)
    assert answers("/blog/1", robots=robots) == (True, False, False)
    assert answers("/other", robots=robots) == NOTHING


def test_a_content_signal_holds_where_a_longer_one_is_silent():
    robots = "User-agent: *\nContent-Signal: search=no, ai-train=no\nContent-Signal: /a search=yes"
    assert answers("/a", robots=robots) == (True, None, False)


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        ("User-agent: googlebot\nContent-Signal: ai-train=no\nAllow: /", NOTHING),
        ("User-agent: googlebot\nContent-Signal: ai-train=yes\nUser-agent: *\nAllow: /", NOTHING),
        ("User-agent: a\n\nUser-agent: FastCrawl\nContent-Signal: ai-train=no", NO_TRAINING),
        ("User-agent: *\nContent-Signal: ai-train=no\nUser-agent: fastcrawl\nAllow: /", NOTHING),
        ("Content-Signal: search=yes, ai-train=no\nUser-agent: *\nAllow: /", NO_TRAINING),
        ("User-agent: *\n# Content-Signal: ai-train=no", NOTHING),
        ("\ufeffuser-agent : *\rCONTENT-SIGNAL : ai-train=no\r\n", NO_TRAINING),
    ],
)
def test_which_lines_of_robots_txt_are_for_us(robots, expected):
    assert answers(robots=robots) == expected


TDMREP_EXAMPLE = [
    {"location": "/directory-a/", "tdm-reservation": 1},
    {
        "location": "/directory-b/html/",
        "tdm-reservation": 1,
        "tdm-policy": "https://provider.com/policies/policy.json",
    },
    {"location": "/directory-b/images/*.jpg", "tdm-reservation": 0},
]


def rule(location, reservation=1):
    return {"location": location, "tdm-reservation": reservation}


@pytest.mark.parametrize(
    ("file", "path", "expected"),
    [
        ([rule("/")], "/any", NO_AI),
        (TDMREP_EXAMPLE, "/directory-a/1.pdf", NO_AI),
        (TDMREP_EXAMPLE, "/directory-b/html/1.html", NO_AI),
        (TDMREP_EXAMPLE, "/directory-b/images/a/1.jpg", ANY_AI),
        (TDMREP_EXAMPLE, "/directory-b/images/1.png", NOTHING),
        (TDMREP_EXAMPLE, "/Directory-A/", NOTHING),
        ([rule("/this/path/exactly$")], "/this/path/exactly", NO_AI),
        ([rule("/this/path/exactly$")], "/this/path/exactly/not", NOTHING),
        ([rule("/this/*/then")], "/this/and/then", NO_AI),
        ([rule("/path/foo-%24")], "/path/foo-$", NO_AI),
        ([rule("/"), rule("/free/", 0)], "/free/", NO_AI),
        ([rule("/free/", 0), rule("/")], "/free/", ANY_AI),
        ([rule(f"/{n}/", 0) for n in range(200)] + [rule("/a"), rule("/ab", 0)], "/ab", NO_AI),
        ([rule("/", 2), rule("/")], "/", NOTHING),
        ([rule("/", "1")], "/", NO_AI),
        ([rule("/", "0")], "/", NOTHING),
        ([rule("/", False)], "/", NOTHING),
        (rule("/"), "/", NO_AI),
        (rule("/", 0), "/", NOTHING),
        ([rule(f"{SITE}/a")], "/a", NO_AI),
        ([rule("a/")], "/a/", NO_AI),
        ([rule("", 0), rule("/#a", 0), rule("/a\nDisallow: /", 0), None, rule("/")], "/", NO_AI),
    ],
)
def test_the_first_match_in_tdmrep_json_decides(file, path, expected):
    assert answers(path, tdmrep=file) == expected


@pytest.mark.parametrize(
    ("file", "header", "meta", "expected"),
    [
        (None, "1", None, NO_AI),
        (None, None, "1", NO_AI),
        (1, "0", None, ANY_AI),
        (0, "1", None, NO_AI),
        (1, "1", "0", ANY_AI),
        (0, "0", "1", NO_AI),
        (1, "maybe", "", NO_AI),
        (None, "0, 1", None, NO_AI),
    ],
)
def test_a_tdmrep_header_supersedes_the_file_and_a_meta_tag_the_header(file, header, meta, expected):
    def fields(value):
        return [] if value is None else [("TDM-Reservation", value)]

    assert answers(tdmrep=[rule("/", file)], headers=fields(header), meta=fields(meta)) == expected


def test_policies_and_licences_are_noted_and_decide_nothing():
    policy = "https://provider.com/policies/policy.json"
    robots = "License: https://example.com/license.xml\n\nUser-agent: Googlebot\nAllow: /"
    usage = usage_of(robots=robots, headers=[("tdm-policy", policy)], meta=[("tdm-policy", policy)])
    assert [(each.signal, each.text, each.has_answers) for each in usage.statements] == [
        ("rsl", "License: https://example.com/license.xml", False),
        ("tdmrep", f"tdm-policy: {policy}", False),
        ("tdmrep", f'<meta name="tdm-policy" content="{policy}">', False),
    ]
    assert policy in usage_of("/directory-b/html/", tdmrep=TDMREP_EXAMPLE).refusal("ai-train").text


@pytest.mark.parametrize(
    ("value", "of_text", "of_image"),
    [
        ("noai", NO_AI, NO_AI),
        ("noimageai", NOTHING, NO_AI),
        ("index, NoAI, noimageai", NO_AI, NO_AI),
        ("max-snippet: 20, noai", NO_AI, NO_AI),
        ("unavailable_after: 25 Jun 2030 15:00:00 PST, noai", NO_AI, NO_AI),
        ("otherbot: noindex, noai", NOTHING, NOTHING),
        ("otherbot: noindex, fastcrawl: noai", NO_AI, NO_AI),
        ("noaim, none", NOTHING, NOTHING),
    ],
)
def test_noai_and_noimageai(value, of_text, of_image):
    assert answers(meta=[("Robots", value)], content_type="text/html") == of_text
    assert answers(meta=[("fastcrawl", value)]) == of_text
    assert answers(meta=[("otherbot", value), ("description", value)]) == NOTHING
    assert answers(headers=[("X-Robots-Tag", value)], content_type="text/html") == of_text
    assert answers(headers=[("X-Robots-Tag", value)], content_type="image/png") == of_image


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        ("User-agent: GPTBot\nDisallow: /", NO_TRAINING),
        ("User-agent: PerplexityBot\nUser-agent: ccbot/2.0\nDisallow: /news", NO_TRAINING),
        ("User-agent: GPTBot\nAllow: /\nUser-agent: Google-Extended\nDisallow: /", NO_TRAINING),
        ("User-agent: GPTBot\nDisallow: /shop", NOTHING),
        ("User-agent: GPTBot\nDisallow: /\nAllow: /news", NOTHING),
        ("User-agent: GPTBot\nDisallow:\nUser-agent: *\nDisallow: /", NOTHING),
        ("User-agent: *\nDisallow: /", NOTHING),
        ("User-agent: GPTBot\nUser-agent: *\nDisallow: /", NOTHING),
        ("User-agent: OAI-SearchBot\nUser-agent: ChatGPT-User\nUser-agent: Applebot\nDisallow: /", NOTHING),
    ],
)
def test_groups_that_shut_out_training_crawlers(robots, expected):
    assert answers("/news/1", robots=robots) == expected


def test_across_signals_any_refusal_wins():
    consent = {
        "robots": "User-agent: *\nContent-Signal: search=yes, ai-input=yes, ai-train=yes",
        "tdmrep": [rule("/", 0)],
        "headers": [("content-usage", "train-ai=y")],
        "meta": [("tdm-reservation", "0")],
    }
    assert answers(**consent) == (True, True, True)
    for source, refusal in [
        ("robots", "\nUser-agent: GPTBot\nDisallow: /"),
        ("robots", "\nContent-Usage: train-ai=n"),
        ("headers", [("content-signal", "ai-train=no")]),
        ("headers", [("content-usage", "train-ai=n")]),
        ("meta", [("robots", "noai")]),
    ]:
        search, _, ai_train = answers(**consent | {source: consent[source] + refusal})
        assert (search, ai_train) == (True, False), refusal

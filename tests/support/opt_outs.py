"""Three small sites whose pages opt out of training in ten ways."""

import json

from support.content import prose
from support.server import reply

ROBOTS_TXT = """User-agent: *
Allow: /
Content-Usage: /aipref-robots train-ai=n
"""
TDMREP = json.dumps([{"location": "/tdm-file", "tdm-reservation": 1}])
TRAINERS = ("GPTBot", "CCBot", "ClaudeBot", "Google-Extended", "Applebot-Extended", "Bytespider")
_OWN_SIGNALS = {
    "/signal-header": {"content_signal": "search=yes, ai-train=no"},
    "/aipref-header": {"content_usage": "train-ai=n"},
    "/tdm-header": {"tdm_reservation": "1"},
    "/tdm-meta": {"head": '<meta name="tdm-reservation" content="1">'},
    "/noai-header": {"x_robots_tag": "noai"},
    "/noai-meta": {"head": '<meta name="robots" content="noai">'},
    "/aipref-robots": {},
    "/tdm-file": {},
}


def article(seed, mark, head="", tail="", **headers):
    """A page of English prose. `mark` is a word by which its text can be found in an export."""
    return reply(f"<title>{mark}</title>{head}<h1>{mark}</h1><p>{prose(seed)} {mark}</p>{tail}", **headers)


def text(body):
    return reply(body, type="text/plain")


def serve_sites(serve):
    """Returns the seeds, and the URLs of the allowed pages. Each other page has the word REFUSED."""
    pages = {
        path: article(seed, "REFUSED", **signals) for seed, (path, signals) in enumerate(_OWN_SIGNALS.items())
    }
    pages["/open"] = article(20, "Open")
    pages["/welcome"] = article(21, "Welcome", content_signal="ai-train=yes")
    pages["/"] = article(22, "Home", tail="".join(f'<a href="{path}">More</a> ' for path in pages))
    files = {
        "/robots.txt": text(ROBOTS_TXT),
        "/.well-known/tdmrep.json": reply(TDMREP, type="application/json"),
    }
    mixed = serve(pages | files)
    signal = text("User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /\n")
    groups = text("".join(f"User-agent: {name}\nDisallow: /\n\n" for name in TRAINERS))
    others = [
        serve({"/": article(seed, "REFUSED"), "/robots.txt": robots})
        for seed, robots in enumerate((signal, groups), 30)
    ]
    seeds = [f"{each.url}/" for each in (mixed, *others)]
    return seeds, {mixed.url + path for path in ("/", "/open", "/welcome")}

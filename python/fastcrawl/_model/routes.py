"""Routes: the fragments, such as #/guide, by which some single-page applications name their pages.

When pages go to the browser, a route stays in its URL and so gives it a key of its own. It is never sent.
"""

import re
from urllib.parse import quote

_ROUTE = re.compile(r"#(!/?|/)([^#?]*)(?:\?([^#]*))?")


def route_in(href: str) -> str:
    """The route with its #, or an empty string if there is none or it names the start page."""
    if not (match := _ROUTE.match(href.strip(), max(0, href.strip().find("#")))):
        return ""
    # Docsify names a heading within the page by the parameter id.
    is_heading = (match[3] or "").startswith("id=") and not match[3][3:].isdigit() and "&" not in match[3]
    query = f"?{match[3]}" if match[3] and not is_heading else ""
    path = match[2].removeprefix("./")
    return (
        quote(f"#{match[1]}{path}{query}", safe="#!/?&=%:@;,+$'()*[]", errors="replace")
        if path or query
        else ""
    )


def without_route(url: str) -> str:
    return url.partition("#")[0]

"""`fastcrawl mcp`: serves the jobs of a folder to a model, on standard input and output."""

import dataclasses
import os
import shutil

from fastcrawl._mcp.policy import DEFAULT_PAGES, SERVER_OPTIONS
from fastcrawl._settings import Settings
from fastcrawl._settings.extras import import_extra
from fastcrawl._settings.rendering import check_render_options
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.cli._parser import Parser, options_in

DESCRIPTION = """Runs a Model Context Protocol server on standard input and output, with which a model fetches
pages, crawls sites into jobs, and searches and reads them. The model can do only what these options allow.
No fastcrawl.toml is read."""


def main(arguments: list[str]) -> int:
    parser = Parser("mcp", "[DIR] [--allow-private] [OPTION ...]", DESCRIPTION)
    parser.add_argument("folder", nargs="?", default=".", metavar="DIR", help="the folder of the jobs (.)")
    parser.add_options(
        SERVER_OPTIONS,
        "What the model may do",
        allow_private="let it reach every address that is not public",
        allow_address="let it reach this local server, or a host or a network",
        rate="requests per second and domain, for all tools together (2)",
        max_pages=f"the highest page limit that it may give a job (10k); a job begins with {DEFAULT_PAGES:,}",
        proxy="an HTTP or SOCKS5 proxy (none, whatever the environment says)",
    )
    parsed = parser.read(arguments)
    given = _checked(options_in(parsed))
    import_extra("mcp")
    from fastcrawl._mcp.server import make_server

    # A client starts the server without a shell, so nothing else would expand a tilde.
    make_server(os.path.expanduser(parsed.folder), given).run()
    return 0


def _checked(given: GivenOptions) -> GivenOptions:
    """Refuses now what would fail in every call. Paths become absolute, since crawls run elsewhere."""
    from fastcrawl._inputs.access import Access

    settings = Settings(**given)
    check_render_options(settings, given)
    Access.read(dataclasses.replace(settings, proxy=settings.proxy or ("none",)), warn=lambda _: None)
    if settings.may_render:
        from fastcrawl._render.installation import find_browser

        find_browser(settings.browser)
    paths = {"browser": settings.browser and shutil.which(settings.browser), "ca_bundle": settings.ca_bundle}
    return given | {name: os.path.abspath(path) for name, path in paths.items() if path}

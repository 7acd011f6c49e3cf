"""Refuses the options of rendering that would have no effect."""

from collections.abc import Mapping

from fastcrawl._settings.options import OPTIONS, Settings, flag
from fastcrawl.errors import UsageError

_NEED_A_BROWSER = ("wait_for", "scroll", "click", "screenshots", "render_timeout", "tabs", "browser")


def check_render_options(settings: Settings, given: Mapping[str, object]) -> None:
    for name in _NEED_A_BROWSER:
        if not settings.may_render and given.get(name, OPTIONS[name].default) != OPTIONS[name].default:
            raise UsageError(f"{flag(name)} needs --render auto or --render always.")
    if settings.may_render and settings.screenshots and not settings.bodies:
        raise UsageError("--screenshots are kept in the archive; leave out --no-bodies.")

"""Why a known URL is not fetched: the settings refuse it, or its site cannot serve it."""

from fastcrawl import _core
from fastcrawl._model import ASSET, BARE, CHECK, FOLLOWED, SITEMAP, Page, Skip, Task
from fastcrawl._scheduler.site import Site
from fastcrawl._settings import Settings

PRIVATE = "private_address"
NO_HTTPS = "no_https"
_INCIDENTAL = (SITEMAP, ASSET, CHECK)
"""Kinds of task that should not keep a job from finishing."""


def refusal(settings: Settings, rules: _core.Rules, task: Task) -> str | None:
    """Seeds, the URLs that they redirect to, and sitemaps are never refused."""
    if task.is_seed or task.kind == SITEMAP:
        return None
    if task.kind == ASSET and not settings.assets:
        return "no_assets"
    if task.kind in (ASSET, CHECK):
        return None if rules.excluding(task.url) is None else "excluded"
    if task.depth and not settings.follow and task.kind != FOLLOWED:
        return "no_follow"
    too_deep = settings.max_depth is not None and task.depth > settings.max_depth
    return rules.judge(task.url) or ("max_depth" if too_deep else None)


def write_off(site: Site, task: Task, now: float) -> Page | Skip | None:
    """The result that a failing site's task gets with no request. None if it should wait for the site."""
    if site.error == PRIVATE:
        return Skip(task, PRIVATE)
    if task.kind == BARE and site.error not in (None, "dns") and not site.good_url:
        return Skip(task, NO_HTTPS)
    if not site.is_hopeless and not (site.given_up and task.kind in _INCIDENTAL):
        return None
    if site.error:
        return Page(task, now, error=site.error, failed=True, cause=site.cause)
    return Skip(task, "site_down")

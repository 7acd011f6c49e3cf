"""Why the settings keep a known URL from being fetched."""

from fastcrawl import _core
from fastcrawl.policy.messages import Task
from fastcrawl.settings import Settings


def refusal(settings: Settings, rules: _core.Rules, task: Task) -> str | None:
    """Seeds, and the URLs that they redirect to, are never refused."""
    if not task.depth:
        return None
    if not settings.follow:
        return "no_follow"
    too_deep = settings.max_depth is not None and task.depth > settings.max_depth
    return rules.judge(task.url) or ("max_depth" if too_deep else None)

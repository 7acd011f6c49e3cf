"""Decides whether the settings allow a request. The Store asks when it finds a link, the Scheduler later."""

from fastcrawl import _core
from fastcrawl._model.reasons import HARMFUL, SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._settings.options import Settings


def refusal(settings: Settings, rules: _core.Rules, request: Request) -> SkipReason | None:
    """Why a request is not sent, if it is not. The settings never refuse a seed or a sitemap."""
    if request.alias_of:
        return SkipReason.ALIAS
    if request.is_seed or request.kind is Kind.SITEMAP:
        return None
    if request.kind is Kind.ASSET and not settings.assets:
        return SkipReason.NO_ASSETS
    if request.kind.ignores_scope:
        if (reason := rules.refusal(request.url)) in HARMFUL:
            return SkipReason(reason)
        return SkipReason.EXCLUDED if rules.is_excluded(request.url) else None
    by_distance = distance_refusal(settings, request.depth, request.kind)
    is_requested = request.kind is Kind.FOLLOWED
    if by_distance is not SkipReason.NO_FOLLOW and (
        reason := rules.refusal(request.url, is_requested=is_requested)
    ):
        return SkipReason(reason)
    return by_distance


def distance_refusal(settings: Settings, depth: int, kind: Kind) -> SkipReason | None:
    """Why a link is too far from the seeds, whatever its URL."""
    if depth and not settings.follow and kind is not Kind.FOLLOWED:
        return SkipReason.NO_FOLLOW
    if depth and settings.paginate and kind is Kind.PAGE:
        return SkipReason.NOT_IN_LIST
    if settings.max_depth is not None and depth > settings.max_depth:
        return SkipReason.MAX_DEPTH
    return None

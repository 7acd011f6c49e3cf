"""Admits all that a result leads to: the target of its redirect, or its requests, links and assets."""

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.request import MAX_REDIRECTS, Kind, Request
from fastcrawl._model.request_options import PLAIN
from fastcrawl._model.result import Result
from fastcrawl._store.admission import request_options
from fastcrawl._store.admission.links import LinkAdmission

MAX_NESTING = 5
_HOPS_PER_ASSET = MAX_REDIRECTS // MAX_NESTING
"""An asset of an asset counts as this many redirects, so that one limit ends both kinds of chain."""
_HOPS_PER_IMPORT = 1
"""Modules that are not bundled import each other in longer chains."""


def admit_found(catalog: Catalog, admission: LinkAdmission, result: Result, depth: int, batch: Batch) -> None:
    """Admits what a result has found. `depth` is that of its own page."""
    url = result.request.url
    if result.is_redirect:
        _admit_target(catalog, admission, result, depth, batch)
        return
    follows = (
        Links(packed, depth + 1, url, kind=Kind.FOLLOWED, options=options or PLAIN)
        for packed, options in result.follows
    )
    request_options.admit_all(catalog, admission, follows, batch)
    # These go first, so that the page's plain links to the same URLs are dropped as repeats.
    for kind, packed in result.list_links:
        admission.admit(Links(packed, depth + 1, url, kind=kind), batch)
    if result.links:
        admission.admit(Links(result.links, depth + 1, url), batch)
    if result.assets:
        admit_assets(catalog, admission, result, depth + 1, batch)


def admit_assets(
    catalog: Catalog, admission: LinkAdmission, result: Result, depth: int, batch: Batch
) -> None:
    """Admits the assets of a page, a stylesheet or a script, and ends chains that go on too long."""
    request = result.request
    hops = 0
    if request.kind is Kind.ASSET:
        hops = request.hops + (
            _HOPS_PER_IMPORT if "script" in (result.content_type or "") else _HOPS_PER_ASSET
        )
    assets = Links(result.assets, depth, request.url, hops, Kind.ASSET)
    # A module goes first with its options, and the Scheduler then drops the plain link to it.
    modules = (assets._replace(packed=packed, options=options) for packed, options in result.modules)
    request_options.admit_all(catalog, admission, modules, batch)
    admission.admit(assets, batch)


def _admit_target(
    catalog: Catalog, admission: LinkAdmission, result: Result, depth: int, batch: Batch
) -> None:
    """Admits the target of a redirect. That of a seed widens the scope, unless it leaves the prefix."""
    request, options = result.request, result.options_of_target
    kind = Kind.PAGE if request.kind is Kind.BARE_SEED else request.kind
    target = Links(
        result.links, depth, request.url, request.hops + 1, kind, None if options == PLAIN else options
    )
    (target,) = request_options.keep_all(catalog, admission, [target], batch)
    if request.is_seed and result.location:
        if _admit_outside_prefix(catalog, admission, request, target, batch):
            return
        admission.follow_seed(result.location, batch)
    admission.admit(target, batch)


def _admit_outside_prefix(
    catalog: Catalog, admission: LinkAdmission, seed: Request, link: Links, batch: Batch
) -> bool:
    """Queues the target, and gives True, if a seed leads up to a folder above its own under --scope prefix.

    A site sends a removed section to its home page in that way, and the user does not want the whole site.
    """
    rules = admission.rules
    ((target_key, target),) = _core.unpack_links(link.packed)
    earlier_seeds = catalog.scope.take_seeds_redirected_to(seed.key)
    if rules.refusal(target) != "out_of_scope" or not (earlier_seeds or _leads_up(seed.url, target)):
        return False
    for url in earlier_seeds or [seed.url]:
        catalog.scope.add_out_of_scope_redirect(url, target, target_key)
    if not rules.is_excluded(target):
        admission.pass_on(link._replace(depth=0), batch)
    return True


def _leads_up(url: str, target: str) -> bool:
    (site, folder), (target_site, target_folder) = _core.root_of(url), _core.root_of(target)
    return site == target_site and folder.startswith(target_folder)

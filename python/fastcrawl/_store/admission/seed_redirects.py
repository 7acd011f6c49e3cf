"""Decides whether the scope follows a seed's redirect.

It does, except under --scope prefix when the seed leads up to a folder above its own. A site sends a removed
section to its home page in that way, and the user has not asked for the whole site.
"""

from fastcrawl import _core
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.request import Request
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.catalog import Catalog


def admit_stray(catalog: Catalog, admission: LinkAdmission, seed: Request, link: Links, batch: Batch) -> bool:
    """Gives True if the redirect strays from the prefix. Its target is then fetched, but widens no scope."""
    rules = admission.rules
    ((target_key, target),) = _core.unpack_links(link.packed)
    strays = catalog.scope.take_strays_to(seed.key)
    if rules.refusal(target) != "out_of_scope" or not (strays or _leads_up(seed.url, target)):
        return False
    for url in strays or [seed.url]:
        catalog.scope.add_stray(url, target, target_key)
    if not rules.is_excluded(target):
        admission.pass_on(link._replace(depth=0), batch)
    return True


def _leads_up(url: str, target: str) -> bool:
    (site, folder), (target_site, target_folder) = _core.root_of(url), _core.root_of(target)
    return site == target_site and folder.startswith(target_folder)

"""Admits what `fastcrawl steer` adds to a job: new seeds, and the URLs of an exclusion that is undone."""

from fastcrawl._catalog import Catalog
from fastcrawl._inputs.seeds import Seed
from fastcrawl._model.steering import Steering
from fastcrawl._store.admission import seeds
from fastcrawl._store.admission.links import LinkAdmission

_UNDONE = "exclusions_undone"


def admit_steered(catalog: Catalog, admission: LinkAdmission, steering: Steering) -> None:
    """Journals them within the caller's transaction. A second call with the same Steering adds no URL."""
    if steering.exclusions_undone != catalog.meta.get(_UNDONE, 0):
        admission.reconsider(only_out_of_scope=False)
        catalog.meta.set(_UNDONE, steering.exclusions_undone)
    if steering.seeds:
        # The caches would drop a seed that has just been refused as a link.
        admission.clear_caches()
        seeds.admit(catalog, admission, [Seed(0, url) for url in steering.seeds])

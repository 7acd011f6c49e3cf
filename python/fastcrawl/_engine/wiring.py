"""Wires the ring: the one place where its components are put together from a Plan.

Scheduler -> RateLimiter -> Fetcher -> Store -> Scheduler

Both engines and the tests' simulation get their components from `wire`. They differ only in how they deliver
messages and tell the time.
"""

import functools
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastcrawl._archive.folder import FolderArchive
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._catalog import Catalog
from fastcrawl._engine.plan import Plan
from fastcrawl._fetcher.downloader import Downloader
from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._fetcher.http.transports import transport_for
from fastcrawl._fetcher.pipeline import MakeStage, Pipeline
from fastcrawl._fetcher.queue import FetchQueue
from fastcrawl._files.folder import Folder
from fastcrawl._model import Outgoing
from fastcrawl._model.times import unix_time
from fastcrawl._politeness.rate_limiter import RateLimiter
from fastcrawl._scheduler.disk.storage import DiskStorage
from fastcrawl._scheduler.gates import ConnectivityGate, MakeGate, ProbeGate, RobotsGate
from fastcrawl._scheduler.scheduler import Scheduler
from fastcrawl._settings.extras import import_extra
from fastcrawl._store.admission.links import rules_with_scope
from fastcrawl._store.budgets import budgets_for
from fastcrawl._store.plugin import StorePlugin
from fastcrawl._store.recorder import Recorder
from fastcrawl._store.store import Store

GC_THRESHOLD = 50_000
"""The Store and the Scheduler collect garbage after this many objects, which is more than a batch holds."""
SHARD_POLL_INTERVAL = 0.2
"""A shard polls more often, since its Store exchanges links with the others at each poll."""

CachedAddress = Callable[[str], str | None]
Send = Callable[[Outgoing], None]


class Ring(NamedTuple):
    """A function that makes each component. On Ray, each is called in the process of its own actor."""

    store: Callable[[], Store]
    scheduler: Callable[[float], Scheduler]
    rate_limiter: Callable[[str, float], RateLimiter]
    fetch_queue: Callable[[str, int, CachedAddress, random.Random], FetchQueue]
    archive: Callable[[str], CaptureWriter]
    fetcher: Callable[[str, int, Send], Downloader]


def wire(
    plan: Plan, folder: Folder, *, max_active_domains: int | None = None, recent_links: int | None = None
) -> Ring:
    """Gives the functions that make the components. The simulation sets the two limits low, to reach them."""
    settings = plan.settings

    def store() -> Store:
        budgets = budgets_for(settings)
        budgets = budgets._replace(recent_links=recent_links or budgets.recent_links)
        return Store(folder, settings, budgets, functools.partial(_store_plugins, plan))

    def scheduler(now: float) -> Scheduler:
        with Catalog.open(folder) as catalog:
            rules = rules_with_scope(catalog, settings)
            gates = list(_gates(plan, catalog))
        return Scheduler(
            settings,
            DiskStorage(folder, settings),
            rules,
            epoch=plan.epoch.number,
            now=now,
            recrawling=plan.epoch.recrawling,
            gates=gates,
            access=plan.access,
            min_lease_size=settings.tabs if settings.may_render else 1,
            poll_interval=SHARD_POLL_INTERVAL if settings.forwards_links else None,
            max_active_domains=max_active_domains,
        )

    def rate_limiter(name: str, clock_offset: float) -> RateLimiter:
        """Makes a RateLimiter whose clock is `clock_offset` ahead of Unix time."""
        quiet_since = plan.quiet_since + clock_offset
        if settings.shard:
            from fastcrawl._shards.rate_limiter import ShardRateLimiter

            return ShardRateLimiter(name, settings, quiet_since)
        return RateLimiter(name, settings.max_silence, quiet_since)

    def fetch_queue(name: str, number: int, cached_address: CachedAddress, rng: random.Random) -> FetchQueue:
        return FetchQueue(name, number, settings, cached_address, rng)

    def archive(fetcher: str) -> CaptureWriter:
        label = plan.epoch.archive_label
        if settings.archive:
            from fastcrawl._archive.bucket import BucketArchive

            # A node that lacks the library is then left out, before it has taken any work.
            import_extra("obstore")
            return CaptureWriter(
                fetcher, BucketArchive(settings.archive, label, plan.access.bucket_variables)
            )
        return CaptureWriter(fetcher, FolderArchive(folder, label) if plan.is_on_head else None)

    def fetcher(name: str, number: int, send: Send) -> Downloader:
        """Makes a Fetcher: a FetchQueue, and a Downloader that passes what it finds to `send`."""
        resolver = Resolver(plan.access.allowed_addresses, plan.access.proxies)
        queue = fetch_queue(name, number, resolver.cached_address_of, random.Random())
        spool_folder = plan.path if plan.is_on_head else None
        pipeline = Pipeline(
            settings,
            plan.access,
            _stages(plan),
            spool_folder,
            is_recrawl=plan.epoch.recrawling,
            fingerprint_version=plan.epoch.fingerprint_version,
        )
        transport = transport_for(
            settings, queue.concurrency.workers, resolver, plan.access.certificates, plan.access.identity
        )
        shared_seen = None
        if settings.shared_set:
            from fastcrawl._fetcher.shared_seen import SharedSeen

            shared_seen = SharedSeen(settings, plan.access.job_id)
        return Downloader(queue, resolver, transport, pipeline, archive(name), send, shared_seen)

    return Ring(store, scheduler, rate_limiter, fetch_queue, archive, fetcher)


def _gates(plan: Plan, catalog: Catalog) -> Iterator[MakeGate]:
    """What must happen before a site gets requests, in the order in which it does."""
    settings, cookies = plan.settings, plan.access.cookies
    if settings.purpose:
        from fastcrawl._purpose.gate import PurposeGate

        # A recrawl must learn of a new refusal, even if it comes on the same day.
        began_at = catalog.recrawls.latest().began_at
        yield functools.partial(RobotsGate, stale_before=unix_time(began_at)) if began_at else RobotsGate
        yield PurposeGate
    elif settings.follow_sitemaps or not settings.ignore_robots:
        yield RobotsGate
    yield from (ProbeGate, ConnectivityGate)
    if settings.login or settings.logged_in:
        from fastcrawl._login.session import LoginGate, session_domains

        yield functools.partial(LoginGate, domains=session_domains(catalog, settings, cookies))
    elif plan.access.has_credentials(settings):
        from fastcrawl._login.cookie_session import CookieGate, find_controls

        yield functools.partial(CookieGate, controls=find_controls(catalog, settings, cookies))


def _store_plugins(plan: Plan, recorder: Recorder) -> list[StorePlugin]:
    """The features that take part in the Store's commits. Each is imported only when it is on."""
    settings, catalog = plan.settings, recorder.catalog
    plugins: list[StorePlugin] = []
    if settings.purpose:
        from fastcrawl._purpose.plugin import OptOutRecorder

        plugins.append(OptOutRecorder(recorder))
    # Request options come from the user's code, or from seeds, which a long list or a shard may yet bring.
    may_have_options = (
        settings.extract
        or settings.forwards_links
        or catalog.meta.get("unread_seeds", None)
        or not catalog.request_options.is_empty()
    )
    is_revisiting = catalog.recrawls.latest().number or catalog.recrawls.has_pending()
    if is_revisiting or may_have_options or settings.may_render:
        from fastcrawl._recrawl.revisits import RevisitRecorder

        plugins.append(RevisitRecorder(recorder))
    if may_have_options:
        from fastcrawl._login.renewal import SecretSources

        plugins.append(SecretSources(catalog))
    if settings.may_render:
        from fastcrawl._render.learning import RenderRecorder

        plugins.append(RenderRecorder(recorder))
    if settings.logged_in or plan.access.has_credentials(settings):
        from fastcrawl._login.cookie_session import ControlPages

        plugins.append(ControlPages(catalog))
    if settings.redis and settings.shared_set == "bloom":
        from fastcrawl._store.claims import ClaimReleaser

        plugins.append(ClaimReleaser(catalog, settings.redis))
    if settings.shard:
        from fastcrawl._shards.shard import ShardRouter

        recorder.admission.router = ShardRouter(settings)
    if settings.forwards_links:
        from fastcrawl._shards.exchange import ShardExchange

        plugins.append(ShardExchange(catalog, recorder.admission, settings))
    return plugins


def _stages(plan: Plan) -> Iterator[MakeStage]:
    """The stages that the settings ask for, in the order in which a page goes through them."""
    settings = plan.settings
    if settings.may_render:
        from fastcrawl._render.ring_network import RingRenderStage

        yield RingRenderStage
    if settings.login or settings.logged_in:
        from fastcrawl._login.pages import SessionStage

        yield SessionStage
    elif plan.access.has_credentials(settings):
        from fastcrawl._login.cookie_pages import CookieSessionStage

        yield CookieSessionStage
    if settings.paginate:
        from fastcrawl._fetcher.extraction.paginating import PaginateStage

        yield PaginateStage
    if settings.purpose:
        from fastcrawl._purpose.stage import PurposeStage

        yield PurposeStage

"""Exchanges links with the other shards, and finds out when all have finished.

A link is committed by its sender with the page that had it, and is sent again until its receiver has
committed it too. The shards have finished when each is idle and has received all that each other has sent it.
Their states need not be of one moment for that: a shard could be woken only by a message that one of them
counts as sent and none as received, or by a shard that was itself woken earlier.
"""

import copy
import hashlib
import itertools
from collections.abc import Iterable

from fastcrawl import _core
from fastcrawl._catalog import Catalog, forwarding
from fastcrawl._catalog.forwarding import Ledger
from fastcrawl._model.batch import Batch, Links, NewRoot
from fastcrawl._model.request import Kind
from fastcrawl._redis.connection import Connection, RedisFailed
from fastcrawl._settings import Settings
from fastcrawl._shards.mailboxes import STATES, Mail, Mailboxes, Parcel, ShardState
from fastcrawl._shards.shard import Shard
from fastcrawl._store.admission import request_options
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.plugin import StorePlugin
from fastcrawl.errors import CrawlError

MAX_INCOMING_BYTES = 8_000_000
"""The parcels for one shard come to about this much together."""
SILENT_AFTER = 15.0
"""A shard whose state has not changed for so many seconds is named as not running."""


class ShardExchange(StorePlugin):
    """Sends and receives a shard's links at each poll of the Scheduler."""

    def __init__(self, catalog: Catalog, admission: LinkAdmission, settings: Settings) -> None:
        assert settings.redis
        self._catalog = catalog
        self._admission = admission
        self._shard = Shard.of(settings)
        self._number = str(self._shard.number)
        self._others = list(map(str, self._shard.others))
        self._job = catalog.job_id().hex()
        rules = settings.scope, sorted(settings.drop_param), sorted(settings.keep_param), settings.keeps_slash
        self._rules = hashlib.blake2b(repr(rules).encode(), digest_size=8).hexdigest()
        self._connection = Connection(settings.redis)
        self._mailboxes = Mailboxes(self._connection, self._number, self._job)
        self._beats = itertools.count()
        self._confirmed: dict[str, int] = {}
        """The number of the last message that was deleted, by its receiver."""
        self._last_heard: dict[str, tuple[int | None, float]] = {}
        """The latest beat of each other shard, and when it was first seen."""
        self.notice = ""

    def poll(self, idle_at: int | None, now: float) -> bool:
        """Gives whether all shards have finished. It makes transactions of its own.

        `idle_at` is the last batch that the Scheduler has applied, if that has left it nothing to do.
        """
        try:
            mail = self._mailboxes.read(self._catalog.forwarding.ledger().jobs)
            peers = self._peers_in(mail.states)
            ledger = self._commit(mail, peers)
            # Skipped links are judged again before a shard whose scope has grown counts as idle.
            has_grown = self._catalog.meta.get("scope_grew", False)
            is_idle = idle_at == self._catalog.journal.head and not has_grown
            total, beat = self._shard.total, next(self._beats)
            state = ShardState(
                job=self._job, total=total, rules=self._rules, is_idle=is_idle, beat=beat, **vars(ledger)
            )
            ledger.has_ended = state.has_ended = self._have_all_finished(peers | {self._number: state})
            parcels = self._next_parcels(peers.keys() - mail.full_mailboxes)
            self._mailboxes.write(state, mail.parcels, parcels)
        except RedisFailed:
            self.notice = self._connection.problem or ""
            return False
        self._note_silent_shards(peers, ledger, now)
        if ledger.has_ended:
            with self._catalog.transaction():
                self._catalog.forwarding.save(ledger)
        return ledger.has_ended

    def _peers_in(self, states: dict[str, ShardState]) -> dict[str, ShardState]:
        """The states of this crawl's other shards. Those that a finished crawl has left are passed over."""
        ledger = self._catalog.forwarding.ledger()
        server = self._connection.server
        peers = {}
        for number, state in states.items():
            is_self = number == self._number
            own_place = state.job if is_self else state.jobs.get(self._number, self._job)
            is_other_job = state.job != ledger.jobs.get(number, state.job)
            is_replaced = is_other_job and self._has_exchanged(number, ledger)
            is_foreign = own_place != self._job or is_replaced or state.total != self._shard.total
            if is_foreign and state.has_ended:
                continue
            if is_foreign:
                raise CrawlError(
                    f"{server} holds shard {number}/{state.total} of another crawl, or of one that this "
                    "job's folder was not a part of. Give each crawl its own database, or if that one is "
                    f"abandoned, delete the key {STATES}."
                )
            if state.rules != self._rules and not is_self:
                raise CrawlError(
                    f"shard {number}/{state.total} has another --scope, --drop-param, --keep-param or "
                    "--keep-trailing-slash; give all shards the same."
                )
            if not is_self:
                peers[number] = state
        return peers

    def _has_exchanged(self, other: str, ledger: Ledger) -> bool:
        has_confirmed = ledger.sent.get(other, 0) > self._catalog.forwarding.count_for(int(other))
        return has_confirmed or other in ledger.received

    def _commit(self, mail: Mail, peers: dict[str, ShardState]) -> Ledger:
        """Admits the links that have come, and deletes those that have been confirmed."""
        catalog = self._catalog
        before = catalog.forwarding.ledger()
        ledger = copy.deepcopy(before)
        ledger.jobs |= {number: state.job for number, state in peers.items()}
        ledger.round = max([ledger.round, *(state.round for state in peers.values())])
        confirmed = {number: state.received.get(self._number, 0) for number, state in peers.items()}
        for number, sequence in confirmed.items():
            self._refuse_if_restored(number, sequence > ledger.sent.get(number, 0))
        messages = [
            message
            for number, parcel in mail.parcels.items()
            for message in self._new_in(number, parcel, ledger)
        ]
        if ledger == before and confirmed.items() <= self._confirmed.items():
            return ledger
        with catalog.transaction():
            catalog.forwarding.save(ledger)
            for number, sequence in confirmed.items():
                catalog.forwarding.delete_up_to(int(number), sequence)
            self._admit(item for message in messages for item in forwarding.unpack(message))
        self._confirmed |= confirmed
        return catalog.forwarding.ledger()

    def _new_in(self, sender: str, parcel: Parcel, ledger: Ledger) -> list[bytes]:
        last = ledger.received.get(sender, 0)
        self._refuse_if_restored(sender, parcel[0][0] > last + 1)
        ledger.received[sender] = max(last, parcel[-1][0])
        return [message for sequence, message in parcel if sequence > last]

    def _refuse_if_restored(self, other: str, is_behind: bool) -> None:
        if is_behind:
            raise CrawlError(
                f"shard {other}/{self._shard.total} has exchanged links with this one that its folder "
                "does not know of, so that is an older copy. Use the latest, or restore all shards together."
            )

    def _admit(self, items: Iterable[Links | NewRoot]) -> None:
        catalog, admission = self._catalog, self._admission
        batch = Batch()
        for item in items:
            if isinstance(item, NewRoot):
                admission.widen_scope([item.url])
            elif item.kind is Kind.SITEMAP:
                admission.pass_on(item, batch)
            else:
                if item.are_seeds:
                    admission.widen_scope(url for _, url in _core.unpack_links(item.packed))
                request_options.admit_all(catalog, admission, [item], batch)
        catalog.journal.append(batch)

    def _next_parcels(self, receivers: Iterable[str]) -> dict[str, Parcel]:
        size = MAX_INCOMING_BYTES // self._shard.total
        parcels = {
            number: self._catalog.forwarding.after(int(number), self._confirmed[number], size)
            for number in receivers
        }
        return {number: parcel for number, parcel in parcels.items() if parcel}

    def _have_all_finished(self, states: dict[str, ShardState]) -> bool:
        own_round = states[self._number].round
        return len(states) == self._shard.total and all(
            state.is_idle
            and state.round == own_round
            and all(states[other].received.get(number, 0) == sent for other, sent in state.sent.items())
            and all(states[other].sent.get(number, 0) == taken for other, taken in state.received.items())
            for number, state in states.items()
        )

    def _note_silent_shards(self, peers: dict[str, ShardState], ledger: Ledger, now: float) -> None:
        silent = []
        for number in self._others:
            beat = peers[number].beat if number in peers else None
            if number not in self._last_heard or self._last_heard[number][0] != beat:
                self._last_heard[number] = beat, now
            if now - self._last_heard[number][1] >= SILENT_AFTER:
                silent.append(f"{number}/{self._shard.total}")
        self.notice = ""
        if silent and not ledger.has_ended:
            subject = f"shard {silent[0]} is" if len(silent) == 1 else f"shards {', '.join(silent)} are"
            self.notice = f"{subject} not running; this one finishes only together with all."

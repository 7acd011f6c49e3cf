"""The Fetcher actor."""

import gc

from fastcrawl import _core
from fastcrawl._fetcher.queue import MOST_BYTES
from fastcrawl._fetcher.transports import WORKERS
from fastcrawl._inputs.extractor import Extractor
from fastcrawl._model import STORE, Mail, Pulse, Results
from fastcrawl._runtime.ray.messaging import Post, unpack
from fastcrawl._runtime.ring import Plan

STORE_PATIENCE = 120.0


class Fetcher:
    def __init__(self, name: str, namespace: str, plan: Plan, slot: int) -> None:
        if plan.version != _core.VERSION:
            raise ImportError(f"it has fastcrawl {_core.VERSION}, and the head {plan.version}")
        self._post = Post(namespace)
        self._unsettled = 0
        if isinstance(plan.settings.extract, Extractor):
            plan.settings.extract.restore_context()
        self._workers = WORKERS[plan.settings.transport](name, plan.settings, slot, self._send, plan.access)
        gc.freeze()

    def _send(self, mail: Mail) -> None:
        """Leases bound the number of pages on their way to the Store, and this their bytes."""
        self._post.send(mail)
        self._unsettled += sum(message.nbytes for _, message in mail if isinstance(message, Results))
        if self._unsettled > MOST_BYTES:
            self._post.settle(STORE, STORE_PATIENCE)
            self._unsettled = 0

    def receive(self, bundle: bytes) -> None:
        self._workers.receive(unpack(bundle))

    def tick(self) -> Pulse:
        return self._workers.pulse()

    def halt(self, patience: float) -> None:
        """Returns once the Store has all that was fetched."""
        self._workers.halt(patience)
        self._post.settle(STORE, patience)

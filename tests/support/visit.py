"""Single requests through the real pipeline and transports, with no ring."""

import queue
import threading
import weakref

from fastcrawl._fetcher.http import timeouts
from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._fetcher.http.transports import transport_for
from fastcrawl._fetcher.outcome import Unfinished
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._inputs.access import Access
from fastcrawl._inputs.addresses import AllowedAddresses
from fastcrawl._model.http import HttpRequest
from fastcrawl._model.lease import DomainLimits, Lease
from fastcrawl._model.request import MAX_UNCOUNTED_FAILURES, Kind, Request
from fastcrawl._settings import Settings


def wait_for(outcome):
    """Blocks until the stages have finished with a page."""
    outcomes = queue.SimpleQueue()
    while isinstance(outcome.result, Unfinished):
        outcome.result.start(outcomes.put)
        outcome = outcome._replace(result=outcomes.get().result)
    return outcome


class Client:
    """A transport that is used for one request at a time."""

    def __init__(self, settings, workers=1):
        self.transport = transport_for(settings, workers, Resolver(AllowedAddresses(everything=True)))
        weakref.finalize(self, self.transport.close)

    def send(self, request):
        responses = []
        self.transport.start(request, responses.append)
        while not responses:
            self.transport.run_callbacks(1.0)
        return responses[0]


class Threads:
    def start_thread(self, loop):
        threading.Thread(target=loop, daemon=True).start()


def http_get(url, *, wants_body=True, **headers):
    headers = {"Host": url.split("/")[2], **headers}
    return HttpRequest(url, headers, 10**6, lambda _: wants_body, timeouts.usual(Settings()))


def visit(url, *, robots=b"", kind=Kind.PAGE, request=None, **options):
    """There are no retries unless they are asked for, and every failure counts, so each becomes a result."""
    settings = Settings(**{"retries": 0} | options)
    request = request or Request(
        settings.rules().key(url), url, 1, None, kind=Kind(kind), uncounted_failures=MAX_UNCOUNTED_FAILURES
    )
    lease = Lease((1, 1), "", "", 0.0, DomainLimits(1, 1, 0, 1, 1), (request,), robots)
    pipeline = Pipeline(settings, Access())
    for stage in pipeline.stages:
        stage.start(Threads())
    sent = pipeline.prepare(lease, request)
    received = Client(settings).send(sent)
    response = pipeline.decompress(request, sent, received)
    outcome = wait_for(pipeline.process(lease, request, sent, received, response))
    for stage in pipeline.stages:
        stage.stop(0)
    return outcome

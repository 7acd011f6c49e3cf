from fastcrawl._fetcher.http.native_transport import NativeTransport
from fastcrawl._fetcher.http.requests_transport import RequestsTransport
from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._fetcher.pipeline import Visitor
from fastcrawl._model import Lease, Task
from fastcrawl._politeness.token_bucket import Terms
from fastcrawl._settings import Settings


def transport_for(settings, workers=1):
    kind = NativeTransport if settings.transport == "native" else RequestsTransport
    return kind(settings, workers, Resolver())


def visit(url, *, robots=b"", errand=None, task=None, **options):
    """One request by the real Visitor and transport. With no retries, a failure is a record."""
    settings = Settings(**{"retries": 0} | options)
    task = task or Task(settings.rules().key(url), url, 1, None)
    lease = Lease((1, 1), "", "", 0.0, Terms(1, 1, 0, 1, 1), (task,), robots, errand)
    return Visitor(settings, transport_for(settings)).visit(lease, task)

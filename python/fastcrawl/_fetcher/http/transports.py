"""Chooses between the two transports."""

from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._model.http import Transport
from fastcrawl._settings import Settings


def transport_for(
    settings: Settings, workers: int, resolver: Resolver, certificates: str | None = None
) -> Transport:
    """Makes the transport that the settings name, and imports only that one."""
    if settings.transport == "native":
        from fastcrawl._fetcher.http.native_transport import NativeTransport

        return NativeTransport(settings, workers, resolver, certificates)
    from fastcrawl._fetcher.http.requests_transport import RequestsTransport

    return RequestsTransport(settings, workers, resolver, certificates)

"""Chooses between the two transports, and has requests signed if there is a key."""

from typing import TYPE_CHECKING

from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._model.http import Transport
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._signing.signatures import Identity


def transport_for(
    settings: Settings,
    workers: int,
    resolver: Resolver,
    certificates: str | None = None,
    identity: "Identity | None" = None,
) -> Transport:
    """Makes the transport that the settings name, and imports only that one."""
    transport = _unsigned_transport(settings, workers, resolver, certificates)
    if identity is None:
        return transport
    from fastcrawl._signing.transport import SigningTransport

    return SigningTransport(transport, identity)


def _unsigned_transport(
    settings: Settings, workers: int, resolver: Resolver, certificates: str | None
) -> Transport:
    if settings.transport == "native":
        from fastcrawl._fetcher.http.native_transport import NativeTransport

        return NativeTransport(settings, workers, resolver, certificates)
    from fastcrawl._fetcher.http.requests_transport import RequestsTransport

    return RequestsTransport(settings, workers, resolver, certificates)

"""The test key of RFC 9421, and a verifier of Web Bot Auth that is built on `http-message-signatures`."""

import datetime
from types import SimpleNamespace

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from http_message_signatures import HTTPMessageVerifier, HTTPSignatureKeyResolver, algorithms

AGENT = "https://signature-agent.test"
KEY_TEXT = "MC4CAQAwBQYDK2VwBCIEIJ+DYvh6SEqVTm50DFtMDoQikTmiCqirVv9mWG9qfSnF"
KEY_PEM = f"-----BEGIN PRIVATE KEY-----\n{KEY_TEXT}\n-----END PRIVATE KEY-----\n"
"""test-key-ed25519, from appendix B.1.4."""
KEY_ID = "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U"


class _Keys(HTTPSignatureKeyResolver):
    def __init__(self, by_id):
        self._by_id = by_id

    def resolve_public_key(self, key_id):
        return self._by_id[key_id]


def verifier(public_keys=None):
    public_keys = public_keys or {KEY_ID: load_pem_private_key(KEY_PEM.encode(), None).public_key()}
    return HTTPMessageVerifier(signature_algorithm=algorithms.ED25519, key_resolver=_Keys(public_keys))


def verify(method, url, headers, agent_component="signature-agent"):
    """Gives the parameters of a request's one signature, or raises InvalidSignature."""
    (result,) = verifier().verify(
        SimpleNamespace(method=method, url=url, headers=headers),
        max_age=datetime.timedelta(minutes=2),
        expect_tag="web-bot-auth",
        require_components=["@authority", "@method", "@path", agent_component],
    )
    return result.parameters


def verified_targets(server, **options):
    """Verifies every request that a server has had, as it saw it, and gives their targets."""
    scheme = server.url.partition(":")[0]
    nonces = {
        verify(hit.method, f"{scheme}://{hit.headers['host']}{hit.target}", hit.headers, **options)["nonce"]
        for hit in server.hits
    }
    assert len(nonces) == len(server.hits)
    return server.targets

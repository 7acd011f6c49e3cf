"""The OpenSSL settings of the requests transport. It accepts the servers that today's browsers accept."""

import os
import ssl
import warnings

import urllib3

from fastcrawl._inputs.access import default_ca_bundle

_BROWSER_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20:DHE+AESGCM:DHE+CHACHA20:ECDHE+AES:RSA+AES:!aNULL:@SECLEVEL=1"
"""Python's own list lacks CBC with SHA-1 and the RSA key exchange, which browsers still offer."""
_LEGACY_CIPHERS = "ALL:!aNULL:!eNULL:@SECLEVEL=0"
# Python 3.11 has no names for these options of OpenSSL.
_LEGACY_SERVER_CONNECT = 0x4
"""Allows a server that does not announce secure renegotiation."""
_UNSAFE_LEGACY_RENEGOTIATION = 0x40000


def new_context(certificates: str | None, *, insecure: bool, legacy: bool) -> ssl.SSLContext:
    """`certificates` is the PEM text to trust in place of the usual bundle."""
    tls = urllib3.util.create_urllib3_context(
        cert_reqs=ssl.CERT_NONE if insecure else ssl.CERT_REQUIRED,
        ciphers=_LEGACY_CIPHERS if legacy else _BROWSER_CIPHERS,
    )
    tls.options |= _LEGACY_SERVER_CONNECT
    # Python 3.13 turns this flag on. It refuses certificates that lack extensions which no browser needs.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if legacy:
        tls.options |= _UNSAFE_LEGACY_RENEGOTIATION
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            tls.minimum_version = ssl.TLSVersion.TLSv1
    if insecure:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    elif certificates:
        tls.load_verify_locations(cadata=certificates)
    elif os.path.isdir(bundle := default_ca_bundle()):
        tls.load_verify_locations(capath=bundle)
    else:
        tls.load_verify_locations(cafile=bundle)
    return tls

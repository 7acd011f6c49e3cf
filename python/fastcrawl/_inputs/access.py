"""The credentials, proxies and certificates of a run. They stay in memory, and no job stores them."""

import base64
import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self
from urllib.parse import unquote_to_bytes

from fastcrawl._bucket import variables_in_environment
from fastcrawl._inputs.addresses import AllowedAddresses
from fastcrawl._inputs.cookies import BrowserState, read_browser_state
from fastcrawl._inputs.lines import blocks
from fastcrawl._inputs.proxies import Proxies
from fastcrawl._model.cookies import Cookie
from fastcrawl._secrets.names import (
    is_credential,
    is_secret_login_field,
    may_hold_credential,
    names_credential,
)
from fastcrawl._secrets.redactor import Redactor, Secret, secret_in_url, secrets_in_headers
from fastcrawl._settings.options import Settings, flag
from fastcrawl._settings.signing import OPTIONS_OF_A_KEY, SIGNATURE_HEADERS
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._settings.values import url_of, without_userinfo
from fastcrawl.errors import UsageError

if TYPE_CHECKING:
    from fastcrawl._signing.signatures import Identity

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")
_FROM_ENVIRONMENT = "env:"


@dataclass(frozen=True, repr=False)
class Access:
    """What a Fetcher needs, besides the settings, to reach its sites and to be let in."""

    cookies: tuple[Cookie, ...] = ()
    proxies: Proxies = field(default_factory=Proxies)
    certificates: str | None = None
    """The certificates of `--ca-bundle`, as PEM text."""
    header_origins: frozenset[str] = frozenset()
    """The origins to which `--header` is sent."""
    plain_http_domains: frozenset[str] | None = None
    """The domains that have a seed without TLS. No other gets a credential in clear. None stands for all."""
    request_secrets: Mapping[str, str] | None = None
    """The secrets in the seeds' requests, by placeholder. It is None if no request has ever had one."""
    authorizations: Mapping[str, str] = field(default_factory=dict)
    """The Authorization header for each origin whose seed had a password."""
    login_fields: tuple[tuple[str, str], ...] = ()
    """The names and values of `--login-field`."""
    allowed_addresses: AllowedAddresses = field(default_factory=AllowedAddresses)
    job_id: bytes = b""
    """The name under which the job claims keys in Redis."""
    bucket_variables: Mapping[str, str] = field(default_factory=dict)
    """The AWS_* variables of the head, for --archive."""
    local_storage: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The items that `--cookies` has for each origin. Only a rendered page gets them."""
    identity: "Identity | None" = None
    """The key of `--sign`, and the site that publishes it."""

    @classmethod
    def read(cls, settings: Settings, warn: Callable[[str], None]) -> Self:
        """Reads the secrets, proxies and certificates from their files and from the environment."""
        state = read_browser_state(settings.cookies, warn) if settings.cookies else BrowserState()
        if state.local_storage and not settings.may_render:
            warn(f"the localStorage in {settings.cookies} is used only with --render.")
        certificates = _read_certificates(settings.ca_bundle) if settings.ca_bundle else None
        return cls(
            state.cookies,
            Proxies.read(settings.proxy, settings.proxies),
            certificates,
            login_fields=read_login_fields(settings.login_field),
            bucket_variables=variables_in_environment() if settings.archive else {},
            local_storage=state.local_storage if settings.may_render else {},
            identity=read_identity(settings),
        )

    def has_credentials(self, settings: Settings) -> bool:
        is_given = self.cookies or self.local_storage or self.authorizations or self.login_fields
        has_secrets = is_given or self.request_secrets is not None
        return bool(has_secrets or any(may_hold_credential(name) for name, _ in _added_headers(settings)))

    def secrets_for_sites(self, settings: Settings) -> Iterator[Secret]:
        """The credentials that the user has given, which a site may repeat in its pages."""
        yield from secrets_in_headers(_added_headers(settings))
        yield from secrets_in_headers(("Authorization", value) for value in self.authorizations.values())
        yield from (field for field in self.login_fields if is_secret_login_field(field[0]))
        yield from ((each.name, each.value) for each in self.cookies if is_credential(each.name, each.value))
        for items in self.local_storage.values():
            for name, value in items.items():
                yield from _secrets_in_item(name, value)

    def redactor(self, settings: Settings) -> Redactor:
        """Makes a Redactor that knows every secret that the run was given."""
        with_passwords = (
            *self.proxies.for_http,
            *self.proxies.for_https,
            settings.redis or "",
            *self.bucket_variables.values(),
        )
        of_bucket = (each for each in self.bucket_variables.items() if names_credential(each[0]))
        secrets = (*self.secrets_for_sites(settings), *map(secret_in_url, with_passwords), *of_bucket)
        return Redactor(secrets, self.request_secrets)


def _secrets_in_item(name: str, value: object) -> Iterator[Secret]:
    """Finds the secrets in an item of localStorage, which is often JSON with a token in it."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        with contextlib.suppress(ValueError, RecursionError):
            yield from _secrets_in_item(name, json.loads(value))
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _secrets_in_item(key, each)
    elif isinstance(value, list):
        for each in value:
            yield from _secrets_in_item(name, each)
    elif isinstance(value, str) and is_credential(name, value):
        # A URL or a mail address has digits and letters too.
        is_address = not names_credential(name) and re.search("^/|://|@", value)
        if not is_address:
            yield name, value.removeprefix("Bearer ")


def _added_headers(settings: Settings) -> list[tuple[str, str]]:
    """The headers that the user adds, with `--header` or for single domains."""
    tables = (settings.domains or {}).values()
    of_domains = [header for table in tables for header in table.get("headers", {}).items()]
    lines = (line.partition(": ") for line in settings.header)
    return [(name, value) for name, _, value in lines] + of_domains


def read_identity(settings: Settings) -> "Identity | None":
    """Reads the key of `--sign`. Raises UsageError if it, or an option that goes with it, cannot be used."""
    if not settings.sign:
        for name in OPTIONS_OF_A_KEY:
            if getattr(settings, name):
                raise UsageError(f"{flag(name)} is for signed requests; give --sign KEY.pem too.")
        return None
    if not settings.signature_agent:
        raise UsageError("--sign needs --signature-agent URL, the https:// site that publishes the key.")
    for name, _ in _added_headers(settings):
        if name.lower() in SIGNATURE_HEADERS:
            raise UsageError(f"--sign writes the header {name} itself; leave out your own.")
    from fastcrawl._signing.keys import PrivateKey
    from fastcrawl._signing.signatures import AgentForm, Identity

    form = AgentForm(settings.signature_agent_form or AgentForm.STRING)
    return Identity(PrivateKey.read(settings.sign), settings.signature_agent, form)


def basic_authorization(url: str) -> str | None:
    """The Authorization header for a fetch URL that has a user name."""
    userinfo = url.split("/", 3)[2].rpartition("@")[0]
    secret = unquote_to_bytes(userinfo if ":" in userinfo else f"{userinfo}:")
    return f"Basic {base64.b64encode(secret).decode()}" if userinfo else None


def default_ca_bundle() -> str:
    """The file or folder of the certificates that are trusted without `--ca-bundle`."""
    from requests.utils import DEFAULT_CA_BUNDLE_PATH

    return os.environ.get("REQUESTS_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH


def certificates_in(path: str) -> str:
    """The distinct certificates in a file, or in the files of a folder, as PEM text."""
    files = [path]
    if os.path.isdir(path):
        files = sorted(entry.path for entry in os.scandir(path) if entry.is_file())
    found = [pem for file in files for pem in _CERTIFICATE.findall(b"".join(blocks(file)))]
    return "\n".join(
        line.strip() for pem in dict.fromkeys(found) for line in pem.decode().split("\n") if line
    )


def _read_certificates(path: str) -> str:
    import ssl

    text = certificates_in(path)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise UsageError(f"--ca-bundle {path} holds no valid certificate in PEM format.") from None
    return text


def read_login_fields(given: Sequence[str]) -> tuple[tuple[str, str], ...]:
    fields = []
    for name, _, value in (each.partition("=") for each in given):
        if value.startswith(_FROM_ENVIRONMENT):
            variable = value.removeprefix(_FROM_ENVIRONMENT)
            if not (value := os.environ.get(variable, "")):
                raise UsageError(f"--login-field {name} reads the variable {variable}, which is not set.")
        fields.append((name, value))
    return tuple(fields)


def with_variables_read(given: GivenOptions) -> GivenOptions:
    """The options for a run on another machine, which lacks our environment."""
    fields = ["=".join(field) for field in read_login_fields(given.get("login_field", ()))]
    return given | ({"login_field": fields} if fields else {})


def variables_sent(options: GivenOptions) -> list[str]:
    """The environment variables whose values these options send to a site."""
    values = (field.partition("=")[2] for field in options.get("login_field", ()))
    return [value.removeprefix(_FROM_ENVIRONMENT) for value in values if value.startswith(_FROM_ENVIRONMENT)]


def secrets_to_repeat(given: GivenOptions, from_file: GivenOptions) -> GivenOptions:
    """The secret options that a suggested command needs. A variable's name replaces each typed value."""
    if not given.get("login_field") or given["login_field"] == from_file.get("login_field"):
        return {}
    fields = []
    for name, _, value in (each.partition("=") for each in given["login_field"]):
        if not value.startswith(_FROM_ENVIRONMENT):
            value = f"{_FROM_ENVIRONMENT}LOGIN_{re.sub('[^A-Z0-9]+', '_', name.upper()).strip('_')}"
        fields.append(f"{name}={value}")
    return {"login_field": tuple(fields)}


def name_credentials(options: GivenOptions) -> bool:
    """Whether these options give a run any credential."""
    seeds = map(url_of, (*options.get("urls", ()), *options.get("sitemap", ())))
    has_password = any(url != without_userinfo(url) for url in seeds)
    return has_password or any(map(options.get, ("header", "cookies", "login_field", "sign")))

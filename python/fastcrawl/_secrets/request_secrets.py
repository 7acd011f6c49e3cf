"""Takes the secrets out of a request that the user's code makes, so that the job can queue and store it.

Each gets a placeholder such as `REDACTED-password-x5f2b8c9d1e3a`. Its end is a salted hash of the secret,
so that two passwords make two requests, and the same password gives the same placeholder in a later run.
"""

import functools
import hashlib
import re
from collections.abc import Collection, Mapping
from urllib.parse import quote_plus, unquote_plus

from fastcrawl._model.form_encoding import BOUNDARY, JSON_FIELD, URLENCODED_FIELD, boundary_for, field_pattern
from fastcrawl._model.request import Request
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._secrets import names
from fastcrawl._secrets.redactor import MARK, PLACEHOLDER, Redactor, label_of, restored

MIN_UNGUESSABLE_LENGTH = 24
"""A shorter token gets a slow hash, as every password does, so that it cannot be found by trying."""

_URL_PASSWORD = re.compile(r"(^https?://([^/:@]*):)([^/]+)(?=@)")
_PASSWORD_PLACEHOLDER = f"{MARK}password-x".encode()


class Concealer:
    """Conceals the secrets of requests, and collects them in `values` by their placeholders."""

    def __init__(self, salt: bytes, known: Redactor | None = None) -> None:
        """The secrets in `known` are concealed wherever a request has them, and any other by its name."""
        self._salt = salt
        self._known = known
        self.values: dict[str, str] = {}

    def conceal(
        self, url: str, options: RequestOptions, password_fields: Collection[str] = ()
    ) -> tuple[str, RequestOptions]:
        """Replaces a request's secrets. `password_fields` are those that its form marks as passwords."""
        if "@" in url:
            url = _URL_PASSWORD.sub(
                lambda match: match[1] + self._placeholder(names.USERINFO, match[3], is_weak=True), url
            )
        if password_fields:
            url = self._in_fields(URLENCODED_FIELD, url, password_fields)
        headers = tuple((name, self._in_header(name, value)) for name, value in options.headers)
        data = options.data and self._in_fields(JSON_FIELD, options.data)
        options = options._replace(headers=headers, data=data and self._in_text(data))
        if options.body:
            options = self._with_body_concealed(options, password_fields)
        return self._in_text(url), options

    def _with_body_concealed(
        self, options: RequestOptions, password_fields: Collection[str]
    ) -> RequestOptions:
        # In Latin-1 each byte is one character, so a body in any charset comes back as it was.
        body = (options.body or b"").decode("latin-1")
        media_type = dict(options.headers).get("Content-Type", "")
        field = field_pattern(media_type, body)
        concealed = self._in_text(self._in_fields(field, body, password_fields, is_bytes=True))
        if concealed != body and (old := BOUNDARY.search(media_type)):
            # The boundary is a hash of the parts, from which a password could be guessed.
            new = boundary_for(concealed.replace(old[0], "").encode("latin-1"))
            concealed = concealed.replace(old[0], new)
            options = options._replace(
                headers=tuple((name, text.replace(old[0], new)) for name, text in options.headers)
            )
        return options._replace(body=concealed.encode("latin-1"))

    def _in_fields(
        self,
        field: re.Pattern[str],
        text: str,
        password_fields: Collection[str] = (),
        *,
        is_bytes: bool = False,
    ) -> str:
        def conceal(match: re.Match[str]) -> str:
            name = unquote_plus(match[2])
            value = match[3].encode("latin-1").decode(errors="surrogateescape") if is_bytes else match[3]
            if name in password_fields or names.names_password(name):
                return match[1] + self._placeholder("password", value, is_weak=True)
            return match[1] + self._placeholder(name, value) if names.names_secret_field(name) else match[0]

        return field.sub(conceal, text)

    def _in_header(self, name: str, value: str) -> str:
        if not names.may_hold_credential(name) or not names.is_credential(name, value):
            return self._in_text(value)
        if not name.lower().endswith("authorization"):
            return self._placeholder(name, value)
        # The scheme is no secret, and without it the token is known again wherever a page has it.
        scheme, space, token = value.partition(" ") if " " in value else ("", "", value)
        return scheme + space + self._placeholder(name, token, is_weak=scheme.lower() == "basic")

    def _in_text(self, text: str) -> str:
        """Conceals the known secrets. They get the request's own placeholders, since they are to be sent."""
        return self._known.replace(text, self._placeholder) if self._known else text

    def _placeholder(self, name: str, value: str, *, is_weak: bool = False) -> str:
        if not value or PLACEHOLDER.fullmatch(value):
            return value
        is_weak = is_weak or len(value) < MIN_UNGUESSABLE_LENGTH
        placeholder = f"{MARK}{label_of(name)}-x{_digest(self._salt, _as_bytes(value), is_weak)}"
        self.values[placeholder] = value
        return placeholder


@functools.lru_cache(1024)
def _digest(salt: bytes, value: bytes, is_weak: bool) -> str:
    if is_weak:
        return hashlib.scrypt(value, salt=salt, n=2**14, r=8, p=1, dklen=6).hex()
    return hashlib.blake2b(value, key=salt, digest_size=6).hexdigest()


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def placeholders_in(request: Request) -> set[str]:
    """The placeholders for which a request needs a value from the user's code."""
    texts = [request.current_url, request.data or "", *(value for _, value in request.headers)]
    texts.append((request.body or b"").decode("latin-1"))
    found = (match[0] for text in texts if MARK in text for match in PLACEHOLDER.finditer(text))
    return {placeholder for placeholder in found if placeholder.rpartition("-")[2].startswith("x")}


def has_password(options: RequestOptions) -> bool:
    return _PASSWORD_PLACEHOLDER in (options.body or b"")


def revealed(request: Request, values: Mapping[str, str], credentials: Mapping[str, str]) -> Request:
    """The request as it goes on the wire. `credentials` are the crawl's own, which a page has repeated."""
    every = {**credentials, **values}
    body = request.body
    if body and MARK.encode() in body:
        is_urlencoded = "urlencoded" in dict(request.headers).get("Content-Type", "")
        encoded = {key: quote_plus(value) if is_urlencoded else value for key, value in credentials.items()}
        body = _as_bytes(restored(body.decode(errors="surrogateescape"), {**encoded, **values}))
    return request._replace(
        url=restored(request.url, every),
        redirected_to=request.redirected_to and restored(request.redirected_to, every),
        headers=tuple((name, restored(value, every)) for name, value in request.headers),
        body=body,
        data=request.data and restored(request.data, every),
    )

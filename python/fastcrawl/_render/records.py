"""The records of rendering: why a page goes to the browser, what goes there, and what comes back."""

from enum import StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple

from fastcrawl._core import Exchange
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.result import Result
from fastcrawl._secrets.redactor import Redactor
from fastcrawl._settings.values import without_userinfo

if TYPE_CHECKING:
    # `status` imports this module, and needs no HTML parser.
    from fastcrawl._render.lacks import Lack

MAX_PATTERNS_PER_SITE = 64
MIN_SAMPLES = 2
"""A URL pattern counts as static once rendering has left so many of its pages as they were."""


class RenderReason(StrEnum):
    """Why a page was given to the browser, or was not. Jobs store these values."""

    ALWAYS = auto()
    ROUTE = auto()
    SHELL = auto()
    NOT_FOUND = auto()
    SAMPLE = auto()
    LEARNT = auto()
    NO_SCRIPT = auto()
    STATIC = auto()
    IMPORTED = auto()

    @property
    def needs_browser(self) -> bool:
        return self not in (RenderReason.NO_SCRIPT, RenderReason.STATIC)


class PatternSamples(NamedTuple):
    """What is known of a site's pages with similar URLs and the same scripts. Jobs store it as a list."""

    samples: int = 0
    is_dynamic: bool = False
    """Whether rendering has changed the content, the links or the items of any of them."""

    def after_sample(self, has_changed: bool) -> "PatternSamples":
        return PatternSamples(min(MIN_SAMPLES, self.samples + 1), self.is_dynamic or has_changed)


class Rendering(NamedTuple):
    """What the render stage has done to a page. It is the `note` of the page's Result."""

    reason: RenderReason
    url_pattern: str | None = None
    is_rendered: bool = False
    """Whether the result's title, links and content come from the browser."""
    has_changed: bool | None = None
    """It is set if the page has served as a sample of its URL pattern."""


class BrowserLink(NamedTuple):
    """A link that only the browser has seen: one in a frame, or one that a list has dropped again."""

    href: str
    attributes: dict[str, str]


class Resource(NamedTuple):
    """What came of a sub-request. It never leaves its Fetcher."""

    response: HttpResponse
    """Its body is decompressed."""
    exchange: Exchange | None = None


class RenderError(StrEnum):
    """The `error` of a page's record."""

    TIMEOUT = "render_timeout"
    MEMORY = "render_memory"
    CRASHED = "render_crashed"
    DIALOG = "render_dialog"
    DOWNLOAD = "render_download"
    TOO_LARGE = "render_too_large"
    INCOMPLETE = "render_incomplete"


class RenderInput(NamedTuple):
    """A page that waits for the browser, with the result that it has without."""

    lease: Lease
    result: Result
    response: HttpResponse

    @property
    def url(self) -> str:
        return without_userinfo(self.result.request.current_url)

    @property
    def nbytes(self) -> int:
        return len(self.response.body or b"") + self.result.nbytes


class RenderOutput(NamedTuple):
    dom: bytes = b""
    redirect: str | None = None
    """Where the page has sent the browser, in place of a DOM."""
    error: RenderError | None = None
    cause: str = ""
    links: tuple[BrowserLink, ...] = ()
    """Those in the page's frames, and those that it has dropped again while it was scrolled."""
    screenshot: bytes = b""
    exchanges: tuple[Exchange, ...] = ()
    lacks: "tuple[Lack, ...]" = ()
    cookies: tuple[Cookie, ...] = ()
    """Those that the page's scripts have set or deleted."""

    def redacted(self, redactor: Redactor) -> "RenderOutput":
        """Takes the secrets out of all but the exchanges, which have passed through the pipeline."""
        redact = redactor.redact
        return self._replace(
            dom=redact(self.dom),
            redirect=self.redirect and redact(self.redirect),
            cause=redact(self.cause),
            links=tuple(link._replace(href=redact(link.href)) for link in self.links),
            lacks=tuple(lack._replace(cause=redact(lack.cause), url=redact(lack.url)) for lack in self.lacks),
        )

"""The one definition of the options: flags, keys of fastcrawl.toml and keywords of `crawl`."""

import dataclasses
import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from fastcrawl import _core
from fastcrawl._model.items import Auto
from fastcrawl._model.routes import without_route
from fastcrawl._model.user_request import Request
from fastcrawl._settings import overrides, signing, values

if TYPE_CHECKING:
    from fastcrawl._inputs.extractor import Source

DEFAULT_RATE = 2.0
DEFAULT_PER_ADDRESS = 8
DEFAULT_STALL_TIMEOUT = 30.0
MAX_EMBEDDED_WORKERS = 16
"""With more workers than this, `--engine auto` is Ray."""


class Option(NamedTuple):
    """How one option is read, shown in `--help` and kept by a job."""

    read: values.Reader
    metavar: str
    help: str
    group: str
    default: object
    saved: bool
    """Whether a job remembers it for later runs."""
    fixed: bool
    """Whether it cannot change once the job exists."""
    none_disables: bool
    """Whether "none" turns this limit off, although it has a default."""


def _option(
    group: str,
    default: object,
    read: values.Reader,
    metavar: str,
    help: str,
    *,
    saved: bool = True,
    fixed: bool = False,
    none_disables: bool = False,
) -> Any:
    """Declares a field of Settings. A default of () makes it repeatable; one of None lets "none" unset it."""
    option = Option(read, metavar, help, group, default, saved, fixed, none_disables)
    return dataclasses.field(default=default, metadata={"option": option})


def _trap_limit(default: int, maximum: int, help: str) -> Any:
    """Declares the limit of a guard against crawler traps. "none" turns that guard off."""
    read = values.count(1, maximum)
    return _option("Traps", default, read, "N", f"{help} ({default:,})", none_disables=True)


def _switch(group: str, default: bool | None, help: str, *, saved: bool = True, fixed: bool = False) -> Any:
    return _option(group, default, values.switch, "", help, saved=saved, fixed=fixed)


# fmt: off
@dataclass(frozen=True, repr=False)
class Settings:
    """The value of every option for one run. Each field also holds its `Option`, as metadata."""

    urls: tuple[str | Request, ...] = _option(
        "Common", (), values.seed, "URL", "where the crawl starts", saved=False)
    job: str = _option(
        "Common", "crawl", values.path, "DIR", "the folder that holds the crawl (./crawl)", saved=False)
    workers: int = _option("Common", 16, values.count(1, 10_000), "N", "downloads in flight on a node (16)")
    rate: float | None = _option(
        "Common", None, values.rate, "R", "requests per second and domain (2; inf for a site of your own)")
    max_pages: int | None = _option(
        "Common", None, values.count(1), "N", "records in the whole job; raise it and run again to go on")
    max_depth: int | None = _option("Common", None, values.count(0, 2**31), "N", "links from a seed")
    select: tuple[str, ...] = _option(
        "Common", (), values.selection, "NAME=CSS",
        "extract the first match's text, or with NAME[] all; also CSS@attr, CSS::text and xpath:EXPR")
    auto: str | None = _option(
        "Common", None, values.choice(*map(str, Auto)), "|".join(Auto),
        "extract each page's product, the items of its list or its tables' rows, with no selectors")
    paginate: bool = _switch("Common", False, "follow only the next pages of a seed's list, and its items")

    config: str | None = _option(
        "Job", None, values.path, "FILE", "read options from this file (./fastcrawl.toml)", saved=False)
    seeds: str | None = _option(
        "Job", None, values.path, "FILE",
        "read seeds from a list or a CSV file, also in s3://; - is standard input", saved=False)
    seed_column: str | None = _option(
        "Job", None, values.column, "NAME-OR-NUMBER", "the column of --seeds with the URLs", saved=False)
    sitemap: tuple[str, ...] = _option(
        "Job", (), values.url, "URL", "crawl the pages of this sitemap, feed or llms.txt", saved=False)
    follow_sitemaps: bool = _switch("Job", False, "also read the sitemaps that robots.txt names")
    add_seeds: bool = _switch("Job", False, "let an existing job take seeds on new hosts", saved=False)
    retry_failed: bool = _switch("Job", False, "fetch the job's failed pages again", saved=False)
    strict: bool | None = _switch(
        "Job", None, "exit with 3 for any problem, or for none (if the whole crawl fell short)", saved=False)
    trust: bool = _switch("Job", False, "run the programs that the job or fastcrawl.toml names", saved=False)
    give_up_after: float | None = _option(
        "Job", None, values.duration, "D", "wait so long for the network, or a site that went silent (15m)")
    checkpoint_every: float = _option(
        "Job", 30.0, values.positive_duration, "D", "time between checkpoints (30s)")
    checkpoint_pages: int = _option("Job", 100_000, values.count(1), "N", "pages between checkpoints (100k)")

    scope: str = _option(
        "Scope", "host", values.choice("host", "domain", "prefix", "any"), "host|domain|prefix|any",
        "which links to follow, judged from the seeds (host, with its www. twin)")
    include: tuple[str, ...] = _option("Scope", (), values.pattern, "REGEX", "follow only links that match")
    exclude: tuple[str, ...] = _option("Scope", (), values.pattern, "REGEX", "never follow links that match")
    follow: bool = _switch("Scope", True, "follow links; --no-follow fetches only the seeds")
    purpose: str | None = _option(
        "Scope", None, values.choice("search", "ai-input", "ai-train"), "search|ai-input|ai-train",
        "what the pages are for; skip those whose site refuses that use")
    allow_address: tuple[str, ...] = _option(
        "Scope", (), values.address, "HOST:PORT", "let links reach this local server, or a host or a network")
    allow_private: bool = _switch("Scope", False, "let links reach every address that is not public")
    private_seeds: bool = _switch("Scope", True, "let a seed reach its own server if that is not public (on)")
    skip_logout: bool | None = _switch("Scope", None, "skip links that log out (on, given credentials)")
    follow_actions: bool | None = _switch("Scope", None, "also request links that seem to change state")
    assets: bool = _switch("Scope", False, "also fetch images, styles and scripts, from any host")
    check_links: bool = _switch("Scope", False, "keep every link, and check those not followed", fixed=True)
    max_pages_per_domain: int | None = _option("Scope", None, values.count(1), "N", "records for each domain")
    max_time: float | None = _option(
        "Scope", None, values.positive_duration, "D", "stop this run after so long", saved=False)

    burst: int = _option("Politeness", 5, values.count(1), "N", "requests a rested domain may save up (5)")
    per_domain: int = _option("Politeness", 2, values.count(1, 10_000), "N", "connections to a domain (2)")
    per_address: int | None = _option(
        "Politeness", None, values.count(1), "N", "connections to one IP address, for all its domains (8)")
    delay: float | None = _option(
        "Politeness", None, values.duration, "D", "a fixed gap after each response, instead of the rate")
    autothrottle: bool = _switch("Politeness", True, "slow down when a domain gets slower or fails (on)")
    hours: str | None = _option(
        "Politeness", None, values.hours, "HH:MM-HH:MM", "crawl only at these times of day, and else wait")
    timezone: str | None = _option(
        "Politeness", None, values.timezone, "ZONE", "of --hours, such as Asia/Tokyo (this machine's)")
    domains: overrides.Overrides | None = _option(
        "Politeness", None, overrides.read, "", "options for single domains; a table, so it has no flag")
    contact: str | None = _option(
        "Politeness", None, values.contact, "URL-OR-MAIL", "added to the User-Agent, for a site's owner")
    ignore_robots: bool = _switch("Politeness", False, "obey neither robots.txt nor nofollow")
    ignore_nofollow: bool = _switch("Politeness", False, "follow nofollow links; robots.txt still holds")
    user_agent: str = _option(
        "Politeness", f"fastcrawl/{_core.VERSION}", values.header_text, "S",
        "the User-Agent header (fastcrawl/VERSION)")

    transport: str = _option(
        "HTTP", "requests", values.choice("requests", "native"), "requests|native",
        "the HTTP client (requests); native is faster, and speaks HTTP/2")
    timeout: float | None = _option(
        "HTTP", None, values.positive_duration, "D", "for a whole response (none while it keeps up 1 kB/s)")
    stall_timeout: float | None = _option(
        "HTTP", None, values.positive_duration, "D", "no byte for so long ends a download (30s)")
    retries: int = _option("HTTP", 3, values.count(0, 100), "N", "after a failure that may pass (3)")
    backoff: float = _option("HTTP", 1.0, values.duration, "D", "wait before a retry, doubled each time (1s)")
    max_size: int = _option("HTTP", 10_000_000, values.size, "S", "decoded bytes of one body (10MB)")
    content_type: tuple[str, ...] = _option(
        "HTTP", (), values.media_types, "GLOB", "bodies to download, as 'image/*' (text, HTML, XML, JSON)")
    documents: bool = _switch("HTTP", False, "also download PDFs, whose text `export` can give")
    files: bool = _switch("HTTP", False, "download every type, of any size; --max-size then limits only HTML")
    header: tuple[str, ...] = _option(
        "HTTP", (), values.header, "'K: V'", "sent to the seeds' own origins, and never stored", saved=False)
    referer: bool = _switch("HTTP", True, "send the Referer header as a browser does (on)")
    cookies: str | None = _option(
        "HTTP", None, values.path, "FILE", "start with these cookies: cookies.txt or JSON", saved=False)
    accept_cookies: bool = _switch("HTTP", True, "keep the cookies that sites set, and send them back (on)")
    proxy: tuple[str, ...] = _option(
        "HTTP", (), values.proxy, "URL", "an HTTP or SOCKS5 proxy; several make a pool ($https_proxy)")
    proxies: str | None = _option("HTTP", None, values.path, "FILE", "a pool of proxies, one on a line")
    ca_bundle: str | None = _option(
        "HTTP", None, values.path, "FILE", "trust these certificates instead of the usual ones")
    insecure: bool = _switch("HTTP", False, "do not verify certificates")
    legacy_tls: bool = _switch("HTTP", False, "allow old TLS versions and ciphers that browsers refuse")
    sign: str | None = _option(
        "HTTP", None, values.path, "KEY.pem", "sign every request with this key (Web Bot Auth)", saved=False)
    signature_agent: str | None = _option(
        "HTTP", None, signing.agent, "URL", "the https:// site that publishes that key", saved=False)
    signature_agent_form: str | None = _option(
        "HTTP", None, values.choice("string", "dictionary"), "string|dictionary",
        "how to write Signature-Agent: as Cloudflare takes it (string), or as the draft does", saved=False)

    login: str | None = _option(
        "Login", None, values.login_url, "URL", "send this page's form first, and whenever the session ends")
    login_field: tuple[str, ...] = _option(
        "Login", (), values.login_field, "NAME=VALUE",
        "a field of that form, never stored; NAME=env:VAR reads a variable", saved=False)
    logged_in: str | None = _option(
        "Login", None, values.css, "CSS", "matches on every HTML page of a live session")

    render: str = _option(
        "Rendering", "never", values.render_mode, "never|auto|always",
        "run the pages' scripts in a browser (never); auto learns which pages need it")
    wait_for: str | None = _option("Rendering", None, values.css, "CSS", "a page is ready when this matches")
    scroll: int = _option("Rendering", 0, values.count(0, 1000), "N", "times to scroll to a page's end (0)")
    click: str | None = _option(
        "Rendering", None, values.css, "CSS", "press what matches, until it is gone or nothing more comes")
    screenshots: bool = _switch("Rendering", False, "archive a PNG of each rendered page")
    render_timeout: float = _option(
        "Rendering", 30.0, values.positive_duration, "D", "for a page, not counting waits for the rate (30s)")
    tabs: int = _option("Rendering", 2, values.count(1, 64), "N", "pages that a Fetcher renders at once (2)")
    browser: str | None = _option(
        "Rendering", None, values.path, "PATH", "a Chromium (Playwright's own, or one on the path)")

    max_url_length: int | None = _trap_limit(4096, _core.MAX_URL_BYTES, "bytes in a link")
    max_repeats: int | None = _trap_limit(
        3, 10_000, "times that a link may hold one path segment or parameter")
    calendar_years: int | None = _trap_limit(
        20, 1000, "years back in a calendar, and a tenth as many ahead")
    max_chain: int | None = _trap_limit(
        10_000, 2**31, "depth at which links that only change a number end")
    max_variants: int | None = _trap_limit(
        1000, 2**31, "ever longer URLs of a site; mixes of a page's filters")

    min_interval: float = _option(
        "Recrawl", 6 * 3600.0, values.positive_duration, "D", "least time before a page is due again (6h)")
    max_interval: float = _option(
        "Recrawl", 30 * 86400.0, values.positive_duration, "D", "greatest time before it is (30d)")

    dedup: str = _option(
        "Dedup", "auto", values.choice("auto", "exact", "bloom"), "auto|exact|bloom",
        "the seen set (auto: exact up to a million URLs, then a Bloom filter)")
    capacity: int | None = _option(
        "Dedup", None, values.count(1), "N", "how many URLs to expect; a hint, since the set grows")
    error_rate: float = _option(
        "Dedup", 1e-6, values.probability, "P", "the chance that the filter skips a new URL (1e-6)")
    drop_param: tuple[str, ...] = _option(
        "Dedup", (), values.text, "NAME", "a parameter that names no page; ref_* is a prefix", fixed=True)
    keep_param: tuple[str, ...] = _option(
        "Dedup", (), values.text, "NAME", "a tracking parameter that does name a page; * is all", fixed=True)
    keep_trailing_slash: bool = _switch("Dedup", False, "take /a and /a/ for two pages", fixed=True)

    engine: str = _option(
        "Processes", "auto", values.choice("auto", "embedded", "ray"), "auto|embedded|ray",
        f"one process, or Ray's actors (auto: Ray for over {MAX_EMBEDDED_WORKERS} workers, or when needed)")
    fetchers: int | None = _option(
        "Processes", None, values.count(1, 256), "N", "Fetcher processes on a node, on Ray (one per core)")
    limiters: int = _option("Processes", 4, values.count(1, 256), "N", "most RateLimiters (4)")

    address: str | None = _option(
        "Cluster", None, values.ray_address, "RAY", "join a cluster from one of its nodes: auto or HOST:PORT",
        saved=False)
    fetcher_cpus: float = _option("Cluster", 0.5, values.cpus, "N", "what a Fetcher reserves there (0.5)")
    archive: str | None = _option(
        "Cluster", None, values.bucket_url, "s3://BUCKET/PREFIX",
        "keep the WARC files there, with the endpoint and keys of the AWS_* variables", fixed=True)
    shard: str | None = _option(
        "Cluster", None, values.shard, "K/N", "take only the K-th of N shares of the domains", fixed=True)
    redis: str | None = _option(
        "Cluster", None, values.redis_url, "URL",
        "share the visited set with other jobs there; shards forward links through it instead")
    redis_set: str | None = _option(
        "Cluster", None, values.choice("exact", "bloom"), "exact|bloom",
        "that set (exact); bloom needs RedisBloom, and follows --capacity and --error-rate")
    metrics_port: int | None = _option(
        "Cluster", None, values.count(1, 65535), "N", "serve Prometheus metrics", saved=False)
    metrics_host: str = _option(
        "Cluster", "127.0.0.1", values.text, "ADDRESS", "where to serve them (127.0.0.1)", saved=False)

    each: str | None = _option(
        "Output", None, values.each, "CSS", "each match is an item for --select; also xpath:EXPR")
    extract: "Source | None" = _option(
        "Output", None, values.extractor, "FILE.py:FUNCTION", "a function that takes a page and gives items")
    extract_on: tuple[str, ...] = _option("Output", (), values.pattern, "REGEX", "extract only at such URLs")
    extract_timeout: float = _option(
        "Output", 60.0, values.positive_duration, "D", "for one call of the --extract function (60s)")
    bodies: bool = _switch("Output", True, "keep requests and responses as WARC (on)")
    quiet: bool = _switch("Output", False, "print only warnings and errors", saved=False)
    verbose: bool = _switch("Output", False, "print a line for every page", saved=False)
    log_file: str | None = _option(
        "Output", None, values.path, "FILE",
        "write the log, with every retry, back-off and restart, to this file", saved=False)
    # fmt: on

    @property
    def requests_per_second(self) -> float:
        if self.rate is not None:
            return self.rate
        return DEFAULT_RATE if self.delay is None else math.inf

    @property
    def has_no_rate_limit(self) -> bool:
        return math.isinf(self.requests_per_second)

    @property
    def max_silence(self) -> float:
        """The longest that a request waits for a byte. Unless it is given, it follows --timeout."""
        if self.stall_timeout:
            return min(self.stall_timeout, self.timeout or math.inf)
        return self.timeout or DEFAULT_STALL_TIMEOUT

    @property
    def adds_headers(self) -> bool:
        return bool(self.header) or any(table.get("headers") for table in (self.domains or {}).values())

    @property
    def extracts_items(self) -> bool:
        return bool(self.select or self.auto or self.extract)

    @property
    def obeys_nofollow(self) -> bool:
        return not self.ignore_nofollow and not self.ignore_robots

    @property
    def place_in_crawl(self) -> tuple[int, int]:
        """This job's number, counted from 1, and the number of jobs that share its crawl."""
        number, total = (self.shard or "1/1").split("/")
        return int(number), int(total)

    @property
    def forwards_links(self) -> bool:
        return bool(self.shard and self.redis)

    @property
    def shared_set(self) -> str | None:
        """The kind of visited set in Redis. Shards never meet one page twice, so they need none."""
        if not self.redis:
            return None
        return self.redis_set or (None if self.shard else "exact")

    @property
    def sends_subrequests(self) -> bool:
        """Whether a page may cause requests of its own, to any domain."""
        return self.may_render

    @property
    def may_render(self) -> bool:
        modes = [self.render, *(table.get("render", "never") for table in (self.domains or {}).values())]
        return any(mode != "never" for mode in modes)

    def render_mode(self, domain: str) -> str:
        mode: str = (self.domains or {}).get(domain, {}).get("render", self.render)
        return mode

    def page_url(self, url: str) -> str:
        """The URL without its route, such as #/guide, unless the pages of its domain are rendered."""
        return without_route(url) if self.render_mode(_core.domain_of(url)) == "never" else url

    def for_domain(self, domain: str) -> Self:
        """These settings with the domain's overrides. Its delay applies on top of the general rate."""
        own = overrides.without_secrets({domain: (self.domains or {}).get(domain, {})})[domain]
        own.setdefault("rate", self.requests_per_second)
        return dataclasses.replace(self, **own)

    @property
    def max_connections_per_domain(self) -> int:
        """The highest `per_domain` of any domain, overrides included."""
        return max(self.for_domain(name).per_domain for name in ["", *(self.domains or ())])

    @property
    def calls_for_ray(self) -> bool:
        """Whether these options make a run begin on Ray."""
        if self.engine != "auto":
            return self.engine == "ray"
        is_large = self.workers > MAX_EMBEDDED_WORKERS or (self.fetchers or 1) > 1
        return is_large or bool(self.address or self.shard)

    def workers_per_fetcher(self) -> list[int]:
        """How many of the workers each Fetcher has."""
        return split_evenly(self.workers, min(self.fetchers or cores(), self.workers))

    @property
    def keeps_slash(self) -> bool:
        """Whether /a and /a/ are two pages. They are when checking links, since only one may be broken."""
        return self.keep_trailing_slash or self.check_links

    def rules(self, scope: str | None = None) -> _core.Rules:
        """The job's filters and key rules, with no seed's scope open yet."""
        return _core.Rules(
            scope or self.scope,
            self.include,
            self.exclude,
            drop_params=self.drop_param,
            keep_params=self.keep_param,
            keep_trailing_slash=self.keeps_slash,
            skip_logout=self.skip_logout,
            follow_actions=self.follow_actions,
        )

    @property
    def form_urls(self) -> tuple[str, ...]:
        """The pages whose forms the user's credentials are for. They may be on any domain."""
        return (self.login,) if self.login else ()

    def with_credentials(self) -> Self:
        """The settings of a run that is logged in. By default it skips logouts and all actions."""
        return dataclasses.replace(
            self, skip_logout=self.skip_logout is not False, follow_actions=bool(self.follow_actions)
        )

    def offsite_rules(self) -> _core.Rules:
        """The rules for assets and link checks, which may be on any host and need not match --include."""
        return dataclasses.replace(self, include=()).rules("any")

    def normalize(self, url: str) -> str:
        return _core.normalize(
            url,
            drop_params=self.drop_param,
            keep_params=self.keep_param,
            keep_trailing_slash=self.keeps_slash,
        )

    def url_set(self) -> _core.UrlSet:
        """An empty seen set with the job's options of dedup."""
        return _core.UrlSet(
            mode=self.dedup,
            capacity=self.capacity,
            error_rate=self.error_rate,
            drop_params=self.drop_param,
            keep_params=self.keep_param,
            keep_trailing_slash=self.keeps_slash,
        )


OPTIONS: dict[str, Option] = {field.name: field.metadata["option"] for field in dataclasses.fields(Settings)}


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def split_evenly(total: int, parts: int) -> list[int]:
    """Splits `total` into whole numbers that differ by at most one, the largest first."""
    return [len(range(part, total, parts)) for part in range(parts)]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")

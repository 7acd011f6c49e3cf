"""The types of the keywords of `crawl`, `recrawl`, `fetch` and `Client`, for editors and type checkers.

`Settings` defines the options, and a test keeps this file in step with it. These types are wider than its
fields, since they describe a value before it is read: "10k" is a count, and None means the default.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from typing import Any, Literal, SupportsFloat, TypedDict

from fastcrawl._model.user_request import Request

Quantity = SupportsFloat | str | None
"""A number, or text such as "10k", "30s", "10MB", "inf" or "none"."""
FilePath = str | os.PathLike[str] | None
Strings = str | Iterable[str | None] | None
AutoKind = Literal["product", "list", "table"] | None
Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str] | None] | None


class FetchOptions(TypedDict, total=False):
    """The keywords of `fetch`: those that apply to a single request."""

    contact: str | None
    user_agent: str | None
    ignore_robots: bool | None
    no_ignore_robots: bool | None
    allow_address: Strings
    allow_private: bool | None
    no_allow_private: bool | None
    private_seeds: bool | None
    no_private_seeds: bool | None
    transport: Literal["requests", "native"] | None
    timeout: Quantity
    stall_timeout: Quantity
    retries: Quantity
    backoff: Quantity
    max_size: Quantity
    header: Mapping[str, str] | Strings
    cookies: FilePath
    accept_cookies: bool | None
    no_accept_cookies: bool | None
    proxy: Strings
    proxies: FilePath
    ca_bundle: FilePath
    insecure: bool | None
    no_insecure: bool | None
    legacy_tls: bool | None
    no_legacy_tls: bool | None
    sign: FilePath
    signature_agent: str | None
    signature_agent_form: Literal["string", "dictionary"] | None
    render: Literal["never", "auto", "always"] | None
    wait_for: str | None
    scroll: Quantity
    click: str | None
    render_timeout: Quantity
    browser: FilePath
    rate: Quantity
    burst: Quantity
    per_domain: Quantity
    delay: Quantity


class ClientOptions(FetchOptions, total=False):
    """The keywords of `Client`: also those that matter only when there are many requests."""

    workers: Quantity
    tabs: Quantity
    autothrottle: bool | None
    no_autothrottle: bool | None


class _SharedOptions(ClientOptions, total=False):
    max_pages: Quantity
    max_depth: Quantity
    select: Mapping[str, str] | Strings

    config: FilePath
    seeds: FilePath
    seed_column: int | str | None
    sitemap: Strings
    follow_sitemaps: bool | None
    no_follow_sitemaps: bool | None
    add_seeds: bool | None
    no_add_seeds: bool | None
    retry_failed: bool | None
    no_retry_failed: bool | None
    strict: bool | None
    no_strict: bool | None
    trust: bool | None
    no_trust: bool | None
    give_up_after: Quantity
    checkpoint_every: Quantity
    checkpoint_pages: Quantity

    scope: Literal["host", "domain", "prefix", "any"] | None
    include: Patterns
    exclude: Patterns
    follow: bool | None
    no_follow: bool | None
    purpose: Literal["search", "ai-input", "ai-train"] | None
    paginate: bool | None
    no_paginate: bool | None
    skip_logout: bool | Literal["none"] | None
    no_skip_logout: bool | None
    follow_actions: bool | Literal["none"] | None
    no_follow_actions: bool | None
    assets: bool | None
    no_assets: bool | None
    check_links: bool | None
    no_check_links: bool | None
    max_pages_per_domain: Quantity
    max_time: Quantity

    per_address: Quantity
    hours: str | None
    timezone: str | tzinfo | None
    domains: Mapping[str, Mapping[str, object]] | Literal["none"] | None
    ignore_nofollow: bool | None
    no_ignore_nofollow: bool | None

    content_type: Strings
    documents: bool | None
    no_documents: bool | None
    files: bool | None
    no_files: bool | None
    referer: bool | None
    no_referer: bool | None

    login: str | None
    login_field: Mapping[str, str] | Strings
    logged_in: str | None

    screenshots: bool | None
    no_screenshots: bool | None

    max_url_length: Quantity
    max_repeats: Quantity
    calendar_years: Quantity
    max_chain: Quantity
    max_variants: Quantity

    min_interval: Quantity
    max_interval: Quantity

    dedup: Literal["auto", "exact", "bloom"] | None
    capacity: Quantity
    error_rate: Quantity
    drop_param: Strings
    keep_param: Strings
    keep_trailing_slash: bool | None
    no_keep_trailing_slash: bool | None

    engine: Literal["auto", "embedded", "ray"] | None
    fetchers: Quantity
    limiters: Quantity

    address: str | None
    fetcher_cpus: Quantity
    archive: str | None
    shard: str | None
    redis: str | None
    redis_set: Literal["exact", "bloom"] | None
    metrics_port: Quantity
    metrics_host: str | None

    auto: AutoKind
    each: str | None
    extract: Callable[[Any], object] | FilePath
    extract_on: Patterns
    extract_timeout: Quantity
    bodies: bool | None
    no_bodies: bool | None
    quiet: bool | None
    no_quiet: bool | None
    verbose: bool | None
    no_verbose: bool | None
    log_file: FilePath


class CrawlOptions(_SharedOptions, total=False):
    """The keywords of `crawl`: the options of `fastcrawl run`, with underscores.

    Example:
        options: fastcrawl.CrawlOptions = {"job": "shop", "max_pages": "10k"}
        fastcrawl.crawl("https://shop.example/", **options)
    """

    job: FilePath


class RecrawlOptions(_SharedOptions, total=False):
    """The keywords of `recrawl`, which takes the job as an argument, as `crawl` takes the URLs."""

    urls: str | Request | Iterable[str | Request | None] | None

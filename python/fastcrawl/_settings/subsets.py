"""Sets of options that a command treats alike."""

from fastcrawl._settings.options import OPTIONS

THAT_SKIP = (
    "scope", "include", "exclude", "follow", "max_depth", "ignore_robots", "user_agent", "allow_address",
    "allow_private", "skip_logout", "follow_actions", "assets", "redis", "redis_set", "ignore_nofollow",
    "private_seeds", "paginate", "purpose",
)  # fmt: skip
"""If a resumed run changes one of these, it judges the skipped URLs again."""
ROUTES = ("login", "proxy", "proxies", "insecure", "ca_bundle")
"""These decide who gets to see a secret."""
FOR_SITES_ONLY = ("seeds", "sitemap", "follow_sitemaps", "scope", "include", "max_depth", "render", "login")
"""The check of a folder refuses these."""
FOR_THE_CRAWL_OF_A_CHECK = (
    "job", "config", "trust", "exclude", "include", "scope", "sitemap", "follow_sitemaps", "max_depth",
    "max_pages", "rate", "workers", "engine", "fetchers", "allow_address", "allow_private",
    "follow_actions", "give_up_after", "quiet", "verbose",
)  # fmt: skip
FOR_THE_REQUESTS_OF_A_CHECK = tuple(
    name
    for name, option in OPTIONS.items()
    if option.group in ("Politeness", "HTTP", "Login", "Rendering")
    and name not in ("domains", "content_type", "documents", "files", "screenshots")
)

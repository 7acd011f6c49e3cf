"""How fast a domain may be crawled: token buckets, AutoThrottle, back-off and crawl hours."""

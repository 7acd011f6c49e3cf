"""Shards: several jobs that divide the domains of one crawl, forward links, and take turns at a domain."""

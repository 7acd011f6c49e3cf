"""The Store's decisions on links: scope, traps, aliases, seeds and sitemaps. The catalog has their SQL."""

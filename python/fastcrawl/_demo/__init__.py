"""A generated bookshop, for `fastcrawl demo`."""

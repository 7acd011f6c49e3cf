"""Runs a crawl as a Ray job, for `fastcrawl submit`. The machine that submits it needs no Ray running."""

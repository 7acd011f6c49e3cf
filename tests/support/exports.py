"""The content of a job's pages, as `export` gives it."""

import json

import fastcrawl


def exported_texts(field="text", job="crawl"):
    """Gives each page's text or Markdown by its URL. It starts no process."""
    fastcrawl.Job(job).export("texts.jsonl", **{field: True})
    with open("texts.jsonl", encoding="utf-8") as lines:
        return {row["url"]: row[field] for row in map(json.loads, lines)}

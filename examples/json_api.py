"""Reads an API whose pages are {"results": [...], "next": URL or null}."""

from collections.abc import Iterator

import fastcrawl


def products(page: fastcrawl.FetchedPage) -> Iterator[object]:
    answer = page.json()
    yield from answer["results"]
    if answer["next"]:
        page.follow(answer["next"])


if __name__ == "__main__":
    job = fastcrawl.crawl("https://site.example/api/products", job="api", extract=products)
    print(job.to_pandas(items=True))

"""Reads a search that takes {"page": N} by POST, and answers {"results": [...], "pages": N}."""

from collections.abc import Iterator

import fastcrawl

SEARCH = "https://site.example/api/search"


def results(page: fastcrawl.FetchedPage) -> Iterator[object]:
    answer = page.json()
    yield from answer["results"]
    if page.data < answer["pages"]:
        yield search(page.data + 1)


def search(number: int) -> fastcrawl.Request:
    return fastcrawl.Request(SEARCH, json={"page": number}, data=number)


if __name__ == "__main__":
    job = fastcrawl.crawl(search(1), job="search", extract=results, rate=10)
    job.export("results.csv", items=True)

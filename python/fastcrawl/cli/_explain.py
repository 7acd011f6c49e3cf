"""`fastcrawl explain`: says what became of one URL in a job."""

from fastcrawl._audit.explain import Explainer
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._inputs.seeds import fetch_url
from fastcrawl._model.text import printable
from fastcrawl.cli._parser import Parser

DESCRIPTION = "Says what became of a URL: its key, the links that led to it, and the rule that stopped it."


def main(arguments: list[str]) -> int:
    parser = Parser("explain", "[JOB] URL", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("url", metavar="URL", help="any URL, whether it was fetched or not")
    parsed = parser.read(arguments)
    url = fetch_url(parsed.url)
    with Catalog.reading(Folder(parsed.job)) as catalog:
        for label, text in Explainer(catalog).lines(url):
            print(printable(f"{label:9}{text}"))
    return 0

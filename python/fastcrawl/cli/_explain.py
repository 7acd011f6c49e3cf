"""`fastcrawl explain`: says what became of one URL in a job."""

from fastcrawl._files.folder import Folder
from fastcrawl._model.text import printable
from fastcrawl._output.explain import Explainer
from fastcrawl._settings import values
from fastcrawl._store.catalog import Catalog
from fastcrawl.cli._parser import Parser
from fastcrawl.errors import UsageError

DESCRIPTION = "Says what became of a URL: its key, the links that led to it, and the rule that stopped it."


def main(arguments: list[str]) -> int:
    parser = Parser("explain", "[JOB] URL", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("url", metavar="URL", help="any URL, whether it was fetched or not")
    parsed = parser.read(arguments)
    try:
        url = values.url_of(values.seed(parsed.url))
    except ValueError as error:
        raise UsageError(str(error)) from None
    with Catalog.reading(Folder(parsed.job)) as catalog:
        for label, text in Explainer(catalog).lines(url):
            print(printable(f"{label:9}{text}"))
    return 0

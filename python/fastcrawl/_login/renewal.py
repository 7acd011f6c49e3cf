"""Gets a resumed run the session and the secrets that the user's code had, since a job keeps neither.

The run first repeats the requests whose pages led to a secret, and those that sent a password and were given
a cookie. The user's code then gives the secrets anew.
"""

from collections.abc import Sequence

from fastcrawl._catalog import Catalog, secret_sources
from fastcrawl._model.batch import Batch
from fastcrawl._model.request import RENEWAL_PRIORITY
from fastcrawl._model.result import NewSecrets, Result
from fastcrawl._secrets.request_secrets import has_password
from fastcrawl._store.plugin import StorePlugin

MAX_LOGINS = 10
_LOGINS = "login_requests"


class SecretSources(StorePlugin):
    """Notes the requests to repeat, and passes new secrets on to the Scheduler."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def on_results(self, results: Sequence[Result]) -> list[NewSecrets]:
        catalog, reports = self._catalog, []
        for result in results:
            request = result.request
            if result.secrets:
                reports.append(NewSecrets(secret_sources.note(catalog, request.key, result.secrets)))
            if result.sets_cookies and request.body and has_password(request.options):
                logins = dict.fromkeys([*catalog.meta.get(_LOGINS, []), request.key.hex()])
                catalog.meta.set(_LOGINS, list(logins)[-MAX_LOGINS:])
        return reports


def repeat_requests(catalog: Catalog) -> None:
    """Queues the noted requests again, ahead of all others. One with `retry=False` is left out."""
    # A login that is itself the source of a token has its place among the sources.
    for key in dict.fromkeys([*secret_sources.keys(catalog), *catalog.meta.get(_LOGINS, [])]):
        for request in catalog.recrawls.revisit_unless_error(bytes.fromhex(key)):
            again = request._replace(validators=(None, None), priority=RENEWAL_PRIORITY)
            catalog.journal.append(Batch(requeued=[again]))

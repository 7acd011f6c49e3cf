"""What recrawls have found."""

import sqlite3

from fastcrawl._jobs.recrawl import Recrawl
from fastcrawl._store.revisits import CHANGED, GONE


def expression(db: sqlite3.Connection, since: str | None) -> str:
    """SQL for a record's change in the last recrawl or since an ISO time, or else null.

    Of several, the last holds if the page is now gone, and the first otherwise: new and then changed is new.
    """
    which = f"at >= '{since}'" if since else f"recrawl = {Recrawl.of(db).number}"
    some = f"SELECT change FROM changes WHERE changes.key = pages.key AND {which} ORDER BY recrawl"
    first, last = f"({some} LIMIT 1)", f"({some} DESC LIMIT 1)"
    return f"iif({last} = '{GONE}', '{GONE}', replace({first}, '{GONE}', '{CHANGED}'))"

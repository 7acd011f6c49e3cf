"""Works out how long a request may wait, from the settings and from what is known of its site."""

import math

from fastcrawl._model.http import Timeouts
from fastcrawl._settings import Settings

MIN_SPEED = 1000
"""Without --timeout, a body must keep up this many bytes a second."""
MAX_LAG = 30.0
"""It may fall behind that speed by this many seconds, or by --stall-timeout if that is longer."""
FIRST_CONTACT_CONNECT = 10.0
QUICK_CONNECT = 1.5
QUICK_HEAD = 2.0


def usual(settings: Settings) -> Timeouts:
    silence = settings.max_silence
    return Timeouts(
        connect=silence,
        head=silence,
        stall=silence,
        lag=settings.timeout or max(MAX_LAG, silence),
        min_speed=MIN_SPEED,
        whole=settings.timeout or math.inf,
    )


def for_first_contact(timeouts: Timeouts) -> Timeouts:
    """The timeouts of a site that has never answered: a third of the time to connect, if that is long."""
    return timeouts._replace(connect=min(timeouts.connect, max(FIRST_CONTACT_CONNECT, timeouts.connect / 3)))


def for_quick_try(timeouts: Timeouts) -> Timeouts | None:
    """The timeouts of a site's first request while others wait for a worker, if they are any shorter."""
    return timeouts._replace(connect=QUICK_CONNECT, head=QUICK_HEAD) if timeouts.head > QUICK_HEAD else None

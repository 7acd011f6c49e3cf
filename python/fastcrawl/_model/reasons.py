"""The named reasons for skipping, waiting and stopping, a revisit's outcomes and a job's problems."""

from enum import StrEnum, auto


class SkipReason(StrEnum):
    """Why a URL was not fetched. The Rust core gives some of these as plain strings."""

    INVALID_URL = auto()
    NOT_HTTP = auto()
    OUT_OF_SCOPE = auto()
    NOT_INCLUDED = auto()
    EXCLUDED = auto()
    LOGOUT = auto()
    ACTION = auto()
    """It looks as if requesting it would change something on the site."""
    LOGIN_PAGE = auto()
    """It is the form of --login, which is not content."""
    NOFOLLOW = auto()
    """The link or its page is marked nofollow."""
    NO_FOLLOW = auto()
    """The user gave --no-follow."""
    NOT_IN_LIST = auto()
    """The user gave --paginate, and the link leads neither to a next page nor to an item."""
    ROBOTS = auto()
    OPTED_OUT = auto()
    """Its site, or the page itself, refuses the use that --purpose names."""
    MAX_DEPTH = auto()
    MAX_PAGES = auto()
    MAX_PAGES_PER_DOMAIN = auto()
    NO_ASSETS = auto()
    TOO_NESTED = auto()
    PRIVATE_ADDRESS = auto()
    NO_HTTPS = auto()
    SITE_DOWN = auto()
    CLAIMED = auto()
    """Another job that shares the visited set in Redis fetches the URL."""
    OTHER_SHARD = auto()
    """Its domain is another shard's, and there is no Redis through which to forward it."""
    REMOVED = auto()
    """The user has taken the page out of the job, which keeps only its key."""
    ALIAS = auto()
    """It was taken for another spelling of a URL that was fetched."""
    NOT_ARCHIVED = auto()
    """An imported page links to it, and the imported files do not have it."""
    URL_TOO_LONG = auto()
    TRAP_REPEATS = auto()
    TRAP_CALENDAR = auto()
    TRAP_CHAIN = auto()
    TRAP_GROWTH = auto()
    TRAP_PARAMETERS = auto()
    TRAP_SESSION = auto()


HARMFUL = frozenset((SkipReason.LOGOUT, SkipReason.ACTION))
"""These reasons hold for every URL that a site leads to, also for assets and the redirects of seeds."""
GIVEN_TO_ERRBACK = HARMFUL | {
    SkipReason.OUT_OF_SCOPE,
    SkipReason.NOT_INCLUDED,
    SkipReason.EXCLUDED,
    SkipReason.ROBOTS,
    SkipReason.PRIVATE_ADDRESS,
}
"""A request with an errback that is refused for one of these fails, with the reason as its error.

The limits are not among them, since they must also end a chain of errbacks.
"""
FOR_ANOTHER_JOB = SkipReason.OTHER_SHARD
"""A URL with this reason is not missing from the crawl, since another of its jobs is to fetch it."""


class WaitReason(StrEnum):
    """What a domain's next request is waiting for."""

    NONE = ""
    RATE = auto()
    DELAY = auto()
    CONNECTIONS = auto()
    RESPONSE = auto()
    ROBOTS = auto()
    RETRY = auto()
    PAUSE = auto()
    THROTTLE = auto()
    HOURS = auto()
    ADDRESS = auto()
    REDIS = auto()
    WORKER = auto()
    BROWSER = auto()
    NETWORK = auto()
    """The site does not answer, and the fault may be that of our own network."""


class Placeholder(StrEnum):
    """What a site seems to have sent in place of a page."""

    SHELL = auto()
    """A page that is empty until a script fills it."""
    LOGIN = auto()
    """A form to log in, or a redirect to one."""
    PARTIAL = auto()
    """A page that has content, but may lack a part of it. Its `cause` says why."""


class ListNote(StrEnum):
    """What --paginate has not found on a page. Records keep these texts as their `cause`."""

    NO_LIST = "--paginate found no list on it"
    NO_NEXT_PAGE = "--paginate found no next page on it"
    NOTHING = "--paginate found no list and no next page on it"


class VisitOutcome(StrEnum):
    """What a recrawl found at a URL."""

    NEW = auto()
    CHANGED = auto()
    GONE = auto()
    UNCHANGED = auto()
    FAILED = auto()
    LOGIN = auto()
    """The site asked for a login in place of a page that it once served."""
    UNCOMPARED = auto()
    """The body differs, and has yet to be read to learn whether the page has changed. It is never logged."""

    @property
    def is_refusal(self) -> bool:
        """Whether the site has answered, but has withheld the page."""
        return self is VisitOutcome.LOGIN

    @property
    def is_change(self) -> bool:
        return self in (VisitOutcome.NEW, VisitOutcome.CHANGED, VisitOutcome.GONE)


class StopReason(StrEnum):
    """Why a run ended."""

    FINISHED = auto()
    MAX_PAGES = auto()
    MAX_PAGES_PER_DOMAIN = auto()
    MAX_TIME = auto()
    PARKED = auto()
    """Only sites that kept failing have URLs left."""
    INTERRUPTED = auto()
    ERROR = auto()
    EXTRACTOR_FAILED = auto()
    SPIDER_CLOSED = auto()
    """A spider has closed itself while it had requests left."""
    KILLED = auto()


class ProblemKind(StrEnum):
    """A way in which a job is incomplete."""

    UNFINISHED = auto()
    PARKED = auto()
    NETWORK = auto()
    NOT_FORWARDED = auto()
    MISSING_SHARDS = auto()
    BLOOM_FILTER = auto()
    SEED_REDIRECTED = auto()
    SEED_SKIPPED = auto()
    SEED_NOFOLLOW = auto()
    SEED_WITHOUT_LIST = auto()
    SITEMAPS = auto()
    FAILED = auto()
    FAILED_ASSETS = auto()
    NOT_RETRIED = auto()
    OLD_TLS = auto()
    SITE_DOWN = auto()
    FAILED_VISITS = auto()
    REFUSED = auto()
    PAYMENT_REQUIRED = auto()
    LOGIN = auto()
    LOGIN_VISITS = auto()
    NOT_LOGGED_IN = auto()
    SHELLS = auto()
    PARTLY_RENDERED = auto()
    EXTRACTOR_ERRORS = auto()
    UNMATCHED_SELECTORS = auto()
    NO_ITEMS = auto()
    LOST_FIELDS = auto()
    CUT_BODIES = auto()
    TOO_LARGE = auto()
    MISSING_BODIES = auto()
    DAMAGED_ARCHIVE = auto()
    UNFINISHED_IMPORT = auto()
    DAMAGED_RECORDS = auto()
    UNRESOLVED_REVISITS = auto()
    PRIVATE_VISITS = auto()


SERIOUS_PROBLEMS = {
    ProblemKind.NETWORK,
    ProblemKind.PARKED,
    ProblemKind.SEED_SKIPPED,
    ProblemKind.SEED_REDIRECTED,
    ProblemKind.SEED_NOFOLLOW,
    ProblemKind.SEED_WITHOUT_LIST,
    ProblemKind.LOGIN,
    ProblemKind.REFUSED,
    ProblemKind.DAMAGED_ARCHIVE,
    ProblemKind.PRIVATE_VISITS,
}
"""With any of these, a crawl as a whole has fallen short."""

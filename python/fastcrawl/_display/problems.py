"""Puts a job's problems into words, for the summary of a run and for `fastcrawl status`."""

from collections.abc import Iterator, Sequence

from fastcrawl._jobs.features import features
from fastcrawl._jobs.problems import Problem
from fastcrawl._model.reasons import ProblemKind

# For each kind: what is counted, and what is wrong with it.
_WORDS: dict[str, tuple[str, str]] = {
    ProblemKind.UNFINISHED: ("URL", "still queued"),
    ProblemKind.PARKED: ("URL", "still queued for sites that kept failing"),
    ProblemKind.NETWORK: ("URL", "still queued, because the network stayed down"),
    ProblemKind.BLOOM_FILTER: ("URL", "likely to have been taken for seen by the Bloom filter"),
    ProblemKind.SEED_REDIRECTED: ("seed", "redirected out of --scope prefix"),
    ProblemKind.SEED_SKIPPED: ("seed", "skipped"),
    ProblemKind.SEED_NOFOLLOW: ("seed", "whose links were not followed, since they are marked nofollow"),
    ProblemKind.SITEMAPS: ("sitemap", "not read"),
    ProblemKind.FAILED: ("page", "failed"),
    ProblemKind.FAILED_ASSETS: ("asset", "failed"),
    ProblemKind.NOT_RETRIED: ("request", "failed, and not sent again because of retry=False"),
    ProblemKind.OLD_TLS: ("page", "on servers with old TLS"),
    ProblemKind.SITE_DOWN: ("file", "on sites that were down"),
    ProblemKind.FAILED_VISITS: ("page", "left as before, since the recrawl failed there"),
    ProblemKind.PAYMENT_REQUIRED: ("page", "withheld with a request for payment (402)"),
    ProblemKind.EXTRACTOR_ERRORS: ("page", "on which the extractor failed"),
    ProblemKind.UNMATCHED_SELECTORS: ("selector", "matched nothing"),
    ProblemKind.LOST_FIELDS: ("page", "whose items have lost a field in a recrawl"),
    ProblemKind.CUT_BODIES: ("download", "cut short"),
    ProblemKind.TOO_LARGE: ("download", "larger than --max-size"),
    ProblemKind.MISSING_BODIES: ("record", "without the body"),
    ProblemKind.DAMAGED_ARCHIVE: ("WARC file", "missing or cut short"),
}
_GO_ON = (ProblemKind.UNFINISHED, ProblemKind.PARKED, ProblemKind.NETWORK)


def problem_lines(problems: Sequence[Problem], *, with_remedies: bool = True) -> Iterator[str]:
    """Yields a line for each problem and its remedy, which ends its line so that it is easy to copy."""
    words = _WORDS | {kind: text for each in features() for kind, text in each.problem_words.items()}
    for problem in problems:
        noun, fault = words[problem["kind"]]
        count, example = problem["count"], problem["example"]
        line = f"Missing: {count:,} {noun}{'' if count == 1 else 's'} {fault}"
        if example:
            line += f": {example}" if count == 1 else f", such as {example}"
        yield line
        if with_remedies:
            yield f"  {'To go on' if problem['kind'] in _GO_ON else 'To mend it'}: {problem['remedy']}"

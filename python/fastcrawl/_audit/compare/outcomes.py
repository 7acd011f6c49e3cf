"""What can become of a page in a migration. Each outcome is a check, so it is written as an audit's is."""

from fastcrawl._audit.checks.findings import Check, Severity

_RESTORE_OR_REDIRECT = "Restore the page, or redirect its address to the page that replaces it."


class Lost(Check):
    name = "lost"
    title = "Pages that now give an error"
    severity = Severity.ERROR
    advice = _RESTORE_OR_REDIRECT


class LostAddress(Check):
    name = "lost_address"
    title = "Pages that have moved with no redirect that leads to them"
    severity = Severity.ERROR
    advice = "Add a permanent redirect from the old address to the new one."


class LostToHome(Check):
    name = "lost_to_home"
    title = "Pages that now redirect to the home page"
    severity = Severity.ERROR
    advice = _RESTORE_OR_REDIRECT


class LostSoft404(Check):
    name = "lost_soft_404"
    title = 'Pages that now lead to a "not found" page or a login with status 200'
    severity = Severity.ERROR
    advice = _RESTORE_OR_REDIRECT


class LostInLoop(Check):
    name = "lost_in_loop"
    title = "Pages whose redirects now never end"
    severity = Severity.ERROR
    advice = "Mend the rules that send these addresses round in a circle."


class LostUnlinked(Check):
    name = "lost_unlinked"
    title = "Pages that a complete crawl of the new site did not find"
    severity = Severity.ERROR
    advice = "Their addresses were not requested, so they may still answer or redirect. Request them."


class Unverified(Check):
    name = "unverified"
    title = "Pages that the new crawl did not get to"
    severity = Severity.ERROR
    advice = "They may or may not be lost. Finish the crawl, or request them."


class LeftOut(Check):
    name = "left_out"
    title = "Pages that the new crawl was told to leave out"
    severity = Severity.WARNING
    advice = "Nothing is known of them. Give compare the same --exclude if that is what you want."


class NowNoindex(Check):
    name = "now_noindex"
    title = "Pages that are now marked noindex"
    severity = Severity.WARNING
    advice = "Remove the noindex, which often remains from a staging site."


class NowCanonicalElsewhere(Check):
    name = "now_canonical_elsewhere"
    title = "Pages that now name another page as their canonical"
    severity = Severity.WARNING
    advice = "Make the canonical the page's own new address."


class NowDisallowed(Check):
    name = "now_disallowed"
    title = "Pages that robots.txt now forbids"
    severity = Severity.WARNING
    advice = "Remove the rule. To compare these pages, crawl the new site with --ignore-robots."


class MovedTemporarily(Check):
    name = "moved_temporarily"
    title = "Pages that have moved by a temporary redirect"
    severity = Severity.WARNING
    advice = "Use 301 or 308, so that search engines take the new address."


class MovedByChain(Check):
    name = "moved_by_chain"
    title = "Pages that have moved by a chain of redirects"
    severity = Severity.WARNING
    advice = "Redirect straight to the last address."


class MovedOffMap(Check):
    name = "moved_off_map"
    title = "Pages whose old address leads elsewhere than the mapping says"
    severity = Severity.WARNING
    advice = "Correct the redirect, or the mapping."


class MovedOutOfScope(Check):
    name = "moved_out_of_scope"
    title = "Pages that now redirect out of the crawl's scope"
    severity = Severity.WARNING
    advice = "Check that the target answers, since the crawl did not request it."


class Moved(Check):
    name = "moved"
    title = "Pages that have moved by a permanent redirect"
    severity = Severity.NOTICE
    advice = "Keep these redirects for as long as other sites link to the old addresses."


class ChangedTitle(Check):
    name = "changed_title"
    title = "Pages with another title"
    severity = Severity.NOTICE
    advice = "Check that the new title is meant."


class ChangedDescription(Check):
    name = "changed_description"
    title = "Pages with another description"
    severity = Severity.NOTICE
    advice = "Check that the new description is meant."


class ChangedH1(Check):
    name = "changed_h1"
    title = "Pages with another first heading"
    severity = Severity.NOTICE
    advice = "Check that the new heading is meant."


class ChangedText(Check):
    name = "changed_text"
    title = "Pages with other main text"
    severity = Severity.NOTICE
    advice = "Check that nothing is missing. `fastcrawl show JOB URL --markdown` prints each version."


class New(Check):
    name = "new"
    title = "Pages that the old job does not have"
    severity = Severity.NOTICE
    advice = "Check that they are meant to be public."


OUTCOMES = tuple(outcome() for outcome in Check.__subclasses__() if outcome.__module__ == __name__)

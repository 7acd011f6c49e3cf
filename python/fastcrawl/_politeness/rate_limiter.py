"""The RateLimiter: lends each domain's pace and connections to Fetchers."""

from collections import deque
from dataclasses import dataclass, field

from fastcrawl._model import LEASE_LIFE, Gone, Lease, Mail, Permit, Rest, Return
from fastcrawl._politeness.token_bucket import Pace, Terms

GRACE = 1.0
"""Time for a server to notice that a dead Fetcher's connections have closed."""


@dataclass(slots=True)
class Loan:
    id: int
    share: int
    pace: Pace
    serial: int = 0
    lapses_at: float = 0.0


@dataclass(slots=True)
class Account:
    """Invariant: the shares of the loans add up to no more than the domain's connections."""

    pace: Pace
    terms: Terms
    loans: dict[str, Loan] = field(default_factory=dict)
    waiting: deque[Lease] = field(default_factory=deque)


class Limiter:
    def __init__(self, name: str, timeout: float, quiet_since: float) -> None:
        """`quiet_since` is the last moment at which an earlier run can have sent a request."""
        self._name = name
        self._timeout = timeout
        self._quiet_since = quiet_since
        self._accounts: dict[str, Account] = {}
        self._gone: set[str] = set()
        self._loans_made = 0

    def __len__(self) -> int:
        return len(self._accounts)

    def handle(self, message: object, now: float) -> Mail:
        match message:
            case Lease():
                if (account := self._accounts.get(message.domain)) is None:
                    account = Account(Pace.empty_since(self._quiet_since), message.terms)
                    self._accounts[message.domain] = account
                account.waiting.append(message)
                return self._grant(account, now)
            case Return() if account := self._accounts.get(message.domain):
                loan = account.loans.get(message.fetcher)
                if loan and (loan.id, loan.serial) == (message.loan, message.serial):
                    self._close(account, message.fetcher, message.pace.shifted(now))
                return self._grant(account, now)
            case Rest() if account := self._accounts.get(message.domain):
                account.pace.resume_at = max(account.pace.resume_at, now + message.seconds)
                return [(fetcher, message) for fetcher in account.loans]
            case Gone():
                self._gone.add(message.fetcher)
                for account in self._accounts.values():
                    if message.is_certain and (loan := account.loans.get(message.fetcher)):
                        loan.lapses_at = min(loan.lapses_at, now + GRACE)
        return []

    def tick(self, now: float) -> Mail:
        """Ends the loans that have lapsed, and forgets the domains that have rested."""
        mail: Mail = []
        for domain, account in list(self._accounts.items()):
            for fetcher, loan in list(account.loans.items()):
                if now >= loan.lapses_at:
                    self._close(account, fetcher, Pace.empty_since(now))
            mail += self._grant(account, now)
            if not account.loans and now >= account.pace.rested_at(account.terms):
                del self._accounts[domain]
        return mail

    def _close(self, account: Account, fetcher: str, pace: Pace) -> None:
        del account.loans[fetcher]
        pace.resume_at = max(pace.resume_at, account.pace.resume_at)
        account.pace = pace

    def _grant(self, account: Account, now: float) -> Mail:
        """Strictly in order, so a lease that waits makes the loans before it run out."""
        mail: Mail = []
        while account.waiting:
            lease = account.waiting[0]
            if lease.fetcher not in self._gone:
                if (loan := self._loan_for(account, lease, now)) is None:
                    break
                loan.serial += 1
                loan.lapses_at = now + LEASE_LIFE + self._timeout + GRACE
                account.terms = lease.terms
                mail.append((lease.fetcher, Permit(lease, self._name, loan.id, loan.serial, loan.pace)))
            account.waiting.popleft()
        return mail

    def _loan_for(self, account: Account, lease: Lease, now: float) -> Loan | None:
        share = lease.terms.share
        if loan := account.loans.get(lease.fetcher):
            return loan if loan.share == share else None
        if share + sum(loan.share for loan in account.loans.values()) > lease.terms.connections:
            return None
        self._loans_made += 1
        loan = account.loans[lease.fetcher] = Loan(self._loans_made, share, account.pace.shifted(-now))
        return loan

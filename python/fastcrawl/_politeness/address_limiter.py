"""Shares the connections to each server address among all Fetchers. The first RateLimiter does this.

A Fetcher claims connections to an address, and uses as many as the latest grant for that claim allows. Each
claim also says how many it still holds. Only those that it has given up in this way go to another Fetcher, so
the limit holds even if messages are lost, repeated or late.
"""

from dataclasses import dataclass
from typing import NamedTuple

from fastcrawl._model import Outgoing

TURN = 0.25
"""If an address has more Fetchers than connections, each keeps one for this long, and then waits again."""


class AddressClaim(NamedTuple):
    address: str
    fetcher: str
    serial: int
    """It rises with each claim of the Fetcher, which from then on ignores the grants for earlier ones."""
    wanted: int
    held: int
    """The most connections that the Fetcher uses until it gets a grant for this claim."""
    limit: int
    """The address's connections, as far as the Fetcher's domains go. The highest of all claims holds."""


class AddressGrant(NamedTuple):
    address: str
    serial: int
    connections: int
    is_crowded: bool
    """Whether some Fetcher has no connection, so that one which is idle should be given up at once."""


@dataclass(slots=True)
class _Claimant:
    claim: AddressClaim
    held: int
    """The most connections that the Fetcher may be using."""
    expires_at: float
    held_since: float
    grant: AddressGrant | None = None


class AddressLimiter:
    """Shares the connections to each server address among the Fetchers.

    Invariant: no grant raises the connections that are held at an address above its limit.
    """

    def __init__(self, claim_lifetime: float) -> None:
        self._claim_lifetime = claim_lifetime
        self._addresses: dict[str, dict[str, _Claimant]] = {}
        """For each address, its claimants by the name of the Fetcher, in the order of their turns."""

    def on_claim(self, claim: AddressClaim, now: float) -> Outgoing:
        claimants = self._addresses.setdefault(claim.address, {})
        earlier = claimants.get(claim.fetcher)
        if earlier and earlier.claim.serial >= claim.serial:
            return []
        if earlier and not claim.held and (earlier.held or not claim.wanted):
            # Its turn is over. If it wants another, it goes to the back.
            del claimants[claim.fetcher]
        if claim.wanted or claim.held:
            held_since = earlier.held_since if earlier else now
            claimants[claim.fetcher] = _Claimant(claim, claim.held, now + self._claim_lifetime, held_since)
        return self._share_out(claim.address, now)

    def on_fetcher_lost(self, fetcher: str, closed_at: float) -> None:
        """Frees a Fetcher's connections at `closed_at`, if they have not expired by then."""
        for claimants in self._addresses.values():
            if claimant := claimants.get(fetcher):
                claimant.claim = claimant.claim._replace(wanted=0)
                claimant.expires_at = min(claimant.expires_at, closed_at)

    def tick(self, now: float) -> Outgoing:
        """Drops the claims that have expired, and ends the turns that are over."""
        grants: Outgoing = []
        for address, claimants in list(self._addresses.items()):
            for fetcher in [name for name, each in claimants.items() if now >= each.expires_at]:
                del claimants[fetcher]
            grants += self._share_out(address, now)
        return grants

    def _share_out(self, address: str, now: float) -> Outgoing:
        """Gives a grant to each claimant whose share has changed, or whose claim has had no answer yet."""
        if not (claimants := list(self._addresses[address].values())):
            del self._addresses[address]
            return []
        limit = max(each.claim.limit for each in claimants)
        is_crowded = sum(each.claim.wanted > 0 for each in claimants) > limit
        wanted = [
            0 if is_crowded and each.held and now >= each.held_since + TURN else each.claim.wanted
            for each in claimants
        ]
        free = max(0, limit - sum(each.held for each in claimants))
        grants: Outgoing = []
        for claimant, share in zip(claimants, _fair_shares(limit, wanted), strict=True):
            connections = min(share, claimant.held + free)
            if connections > claimant.held:
                if not claimant.held:
                    claimant.held_since = now
                free -= connections - claimant.held
                claimant.held = connections
            grant = AddressGrant(address, claimant.claim.serial, connections, is_crowded and connections > 0)
            if grant != claimant.grant:
                claimant.grant = grant
                grants.append((claimant.claim.fetcher, grant))
        return grants


def _fair_shares(total: int, wanted: list[int]) -> list[int]:
    """Splits `total` evenly, but gives nobody more than is wanted. A remainder goes to the first."""
    if sum(wanted) <= total:
        return wanted
    shares = [0] * len(wanted)
    while total:
        short = [place for place, share in enumerate(shares) if share < wanted[place]]
        step = max(1, total // len(short))
        for place in short:
            more = min(step, wanted[place] - shares[place], total)
            shares[place] += more
            total -= more
    return shares

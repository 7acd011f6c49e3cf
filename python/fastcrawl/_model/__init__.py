"""The records and messages that the ring's components share.

Any message may be lost, repeated or late without harm. The components share no clock, so a time in a
message is a duration unless its field says whose clock it is on.
"""

SCHEDULER = "scheduler"
STORE = "store"

Outgoing = list[tuple[str, object]]
"""Messages to send, each paired with the name of the component that receives it."""


def rate_limiter_name(number: int) -> str:
    return f"limiter-{number}"

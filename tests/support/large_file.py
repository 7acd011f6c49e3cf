"""A route for one large file, which answers ranges and breaks its connections as it is told to."""

import random
import re

from support.server import reply

MB = 1_000_000


class LargeFile:
    """Each number in `breaks` is how many bytes one response sends before its connection is closed."""

    def __init__(self, size, breaks=(), validators=None, has_ranges=True, obeys_if_range=True, stall=0):
        self.content, self.breaks, self.sent = random.Random(1).randbytes(size), list(breaks), 0
        self.validators = {"etag": '"one"'} if validators is None else validators
        self._has_ranges, self._obeys_if_range, self._stall = has_ranges, obeys_if_range, stall

    def change(self):
        self.content, self.validators = self.content[::-1], {"etag": '"two"'}

    def __call__(self, hit):
        size, start, headers = len(self.content), 0, dict(self.validators)
        is_same = not self._obeys_if_range or hit.headers.get("if-range") in self.validators.values()
        if (
            self._has_ranges
            and is_same
            and (match := re.fullmatch(r"bytes=(\d+)-", hit.headers.get("range", "")))
        ):
            start = int(match[1])
            headers["content_range"] = f"bytes {start}-{size - 1}/{size}"
        body = self.content[start:]
        head = reply(
            status=206 if start else 200, type="application/zip", content_length=len(body), **headers
        )
        is_broken = bool(self.breaks)
        body = body[: self.breaks.pop(0)] if is_broken else body
        self.sent += len(body)
        return [head, body, self._stall] if is_broken else head + body

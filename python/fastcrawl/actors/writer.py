"""What the two actors that write to the job folder have in common."""

import contextlib
import traceback
from collections.abc import Iterator

from fastcrawl.actors.garbage import collect_rarely
from fastcrawl.actors.plan import BROKEN, FAILED, Ending, Plan
from fastcrawl.actors.post import Post
from fastcrawl.errors import FastcrawlError
from fastcrawl.storage.folder import Folder
from fastcrawl.storage.locks import Lock
from fastcrawl.storage.opening import WRITER_PATIENCE


class Writer:
    """After a failure its state may be half changed, so it does nothing more but tell the driver."""

    def __init__(self, name: str, namespace: str, plan: Plan) -> None:
        collect_rarely()
        self._folder = Folder(plan.path)
        self._post = Post(namespace)
        self._failure: Ending | None = None
        with self._guard():
            self._lock = Lock(self._folder, f"{name}.lock", WRITER_PATIENCE).sign()

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            with self._folder.explaining():
                yield
        except (FastcrawlError, MemoryError) as error:
            self._failure = Ending(FAILED, str(error) or "there is not enough memory.")
        except Exception:
            self._failure = Ending(BROKEN, f"the {type(self).__name__} failed:\n{traceback.format_exc()}")

"""What the two actors that write to the job folder have in common."""

import contextlib
import traceback
from collections.abc import Iterator

from fastcrawl._files.folder import Folder
from fastcrawl._files.locks import Lock
from fastcrawl._jobs.opening import WRITER_PATIENCE
from fastcrawl._runtime.ray.garbage import collect_rarely
from fastcrawl._runtime.ray.messaging import Post
from fastcrawl._runtime.ring import BROKEN, FAILED, Ending, Plan
from fastcrawl.errors import FastcrawlError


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

"""Prepares the browser's program to be started: as the present user, or for root as the user `nobody`.

Chromium refuses its sandbox to root, and a page that broke out of a browser of root's would own the machine.
"""

import contextlib
import functools
import os
import pwd
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fastcrawl._files.temporary import temporary_folder

FOLDER_PREFIX = "fastcrawl-browser-"
_LAUNCHER = Path(__file__).with_name("launch.sh")
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "LANG", "TZ", "FONTCONFIG_PATH")
"""The browser does not see the user's other variables, which may hold passwords."""
_BROWSER_FILES = (
    "*.pak",
    "locales/*.pak",
    "hyphen-data/*",
    "icudtl.dat",
    "*snapshot*.bin",
    "lib*.so*",
    "vk_swiftshader_icd.json",
    "chrome_crashpad_handler",
)
"""What Chromium needs beside its program. Any other file in that folder may be private."""
_READ_AND_RUN = stat.S_IROTH | stat.S_IXOTH


class User(NamedTuple):
    uid: int
    gid: int


class Launch(NamedTuple):
    """How to start the browser once."""

    executable: str
    environment: dict[str, str]
    folder: str
    """A temporary folder of the present user's, which is removed with the browser."""


class Program(NamedTuple):
    path: str
    user: User | None
    """It is None if the browser runs as the present user."""
    temporary_parent: str

    @property
    def runs_as_root(self) -> bool:
        return not self.user and os.geteuid() == 0

    @contextlib.contextmanager
    def launch(self) -> Iterator[Launch]:
        with temporary_folder(self.temporary_parent, FOLDER_PREFIX) as folder:
            home = os.path.join(folder, "home")
            os.mkdir(home, 0o700)
            environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
            environment |= {"HOME": home, "TMPDIR": home}
            if self.user:
                os.chown(home, *self.user)
                os.chmod(folder, 0o711)
                environment |= {
                    "FASTCRAWL_PYTHON": sys.executable,
                    "FASTCRAWL_BROWSER": self.path,
                    "FASTCRAWL_USER": f"{self.user.uid}:{self.user.gid}",
                }
            yield Launch(str(_LAUNCHER) if self.user else self.path, environment, folder)


@contextlib.contextmanager
def prepared(path: str) -> Iterator[Program]:
    """A browser that only root can reach, such as Playwright's own under /root, gets a temporary copy."""
    user = unprivileged_user()
    if user is None:
        yield Program(path, None, tempfile.gettempdir())
        return
    real_path = Path(path).resolve()
    if _is_open_to_all(real_path):
        reachable = path if _is_open_to_all(Path(path)) else str(real_path)
        yield Program(reachable, user, _open_temporary_parent(for_programs=False))
        return
    parent = _open_temporary_parent(for_programs=True)
    with temporary_folder(parent, FOLDER_PREFIX) as folder:
        os.chmod(folder, 0o755)
        _copy_browser(real_path, Path(folder))
        yield Program(os.path.join(folder, real_path.name), user, parent)


@functools.cache
def unprivileged_user() -> User | None:
    """The user that root's browser runs as. It is None for others, and if root may not change its user."""
    if os.geteuid():
        return None
    try:
        nobody = pwd.getpwnam("nobody")
        user = User(nobody.pw_uid, nobody.pw_gid)
    except KeyError:
        user = User(65534, 65534)
    try:
        # A container may lack the capabilities for these two steps, or may have no user but root.
        subprocess.run(["/bin/sh", "-c", ":"], user=user.uid, group=user.gid, extra_groups=[], check=False)
        with tempfile.TemporaryFile() as file:
            os.fchown(file.fileno(), *user)
    except OSError:
        return None
    return user


def _is_open_to_all(path: Path) -> bool:
    """Whether every user may run the program, or enter the folder."""
    needed = stat.S_IXOTH if path.is_dir() else _READ_AND_RUN
    return path.stat().st_mode & needed == needed and all(
        folder.stat().st_mode & stat.S_IXOTH for folder in path.parents
    )


def _open_temporary_parent(*, for_programs: bool) -> str:
    """A place for temporary folders that every user can reach. TMPDIR may be root's alone."""
    for name in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm"):
        folder = Path(name).resolve()
        if not os.access(folder, os.W_OK) or not _is_open_to_all(folder):
            continue
        if not for_programs or not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0):
            return str(folder)
    wanted = "reach and run programs from" if for_programs else "reach"
    raise OSError(f"there is no temporary folder that the user nobody can {wanted}; set TMPDIR to one")


def _copy_browser(program: Path, target: Path) -> None:
    """Makes hard links where it can, which take no time and no space."""
    beside = (path for pattern in _BROWSER_FILES for path in program.parent.glob(pattern) if path.is_file())
    for source in {program, *beside}:
        copy = target / source.relative_to(program.parent)
        copy.parent.mkdir(exist_ok=True)
        copy.parent.chmod(0o755)
        mode = source.stat().st_mode
        needed = _READ_AND_RUN if mode & stat.S_IXUSR else stat.S_IROTH
        if mode & needed == needed and not mode & stat.S_IWOTH:
            with contextlib.suppress(OSError):
                os.link(source.resolve(), copy)
        if not copy.exists():
            shutil.copyfile(source, copy)
            copy.chmod(0o755)

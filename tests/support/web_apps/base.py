"""What the applications have in common: their processes, and how a test resets and judges them."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil

from support.cluster import free_port
from support.command import is_listening, wait_until
from support.shared import require

PASSWORD = "correct-horse-battery"

_WORDS = "anchor buoy channel current ferry gale jetty keel lantern mooring pilot quay rudder sail tide wharf"


def random_paragraph(random):
    sentences = (" ".join(random.choices(_WORDS.split(), k=9)).capitalize() for _ in range(3))
    return " ".join(f"{sentence}." for sentence in sentences)


class Application:
    """A subclass has `set_up`, which installs and starts it, `record`, `restore` and `edit_at_random`.

    `record()` gives the application's own account of its content, which a crawl must leave as it is.
    `edit_at_random(random)` changes and adds content as its authors would.
    """

    needs = ()
    """The files that its Debian packages install."""
    login = None
    """The options with which a crawl logs in as its administrator."""
    texts = ()
    """A phrase from each of its articles, which only that article has. Some need the login."""

    def __init__(self, folder):
        missing = [path for path in self.needs if not Path(path).exists()]
        require(not missing, f"{', '.join(missing)}; see CONTRIBUTING.md")
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = self.folder / "server.log"
        self._processes = contextlib.ExitStack()

    def __enter__(self):
        with self._processes as processes:
            self.set_up()
            self._processes = processes.pop_all()
        return self

    def __exit__(self, *_):
        self._processes.close()

    def reset(self):
        """Puts the content back as it was set up, and forgets the requests so far."""
        self.restore()
        self._log.write_bytes(b"")
        return self

    @property
    def requests(self):
        """The method and the target of each request that the server has answered."""
        return re.findall(r"\b(GET|HEAD|POST) (/\S*)", self._log.read_text(errors="replace"))

    def run(self, *command, input="", **variables):
        done = subprocess.run(
            list(map(str, command)),
            input=input,
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, *command, **variables):
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=os.environ | variables,
                stdout=log,
                stderr=log,
            )
        self._processes.callback(_kill_with_workers, process)

    def serve_php(self, root, *router, **variables):
        options = ("-d", "display_errors=0", "-d", "log_errors=0", "-d", f"session.save_path={self.folder}")
        address = f"127.0.0.1:{self.port}"
        self.start(
            "php", *options, "-S", address, "-t", root, *router, PHP_CLI_SERVER_WORKERS="3", **variables
        )
        wait_until(lambda: is_listening(self.port))

    def save_folder(self, name):
        shutil.copytree(self.folder / name, self.folder / f"{name}.saved")

    def restore_folder(self, name):
        shutil.rmtree(self.folder / name)
        shutil.copytree(self.folder / f"{name}.saved", self.folder / name)


def _kill_with_workers(process):
    for worker in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.kill()
    process.kill()
    process.wait()

"""The model-labelled questions of benches/questions/, and the manuals that they are about."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import fastcrawl
from harness import manuals, nginx
from harness.measure import FASTCRAWL

SETS = ("development", "set_aside")


class Question(NamedTuple):
    manual: str
    question: str
    pages: list[str]
    """The paths, within the manual, of the pages that answer it."""


class Site(NamedTuple):
    packages: str
    root: Path
    seeds: Sequence[str] = ("index.html",)

    def require(self) -> None:
        if not all((self.root / seed).exists() for seed in self.seeds):
            sys.exit(f"This needs Debian's {self.packages}.")


_DOC = Path("/usr/share/doc")
MANUALS = {
    "python": Site("python3.11-doc", nginx.PYTHON),
    "postgresql": Site("postgresql-doc-15", nginx.POSTGRESQL),
    "apache": Site("apache2-doc", _DOC / "apache2-doc/manual"),
    "sqlite": Site("sqlite3-doc", _DOC / "sqlite3"),
    "git": Site("git-doc", _DOC / "git-doc"),
    "django": Site("python-django-doc", _DOC / "python-django-doc/html"),
    "reference": Site(
        "debian-reference-en, -ja and -zh-cn",
        manuals.REFERENCE,
        ("index.zh-cn.html", "index.ja.html", "index.en.html"),
    ),
}


def read_questions(name: str) -> list[Question]:
    path = Path(__file__).parents[1] / "questions" / f"{name}.jsonl"
    return [Question(**json.loads(line)) for line in path.read_text("utf-8").splitlines()]


def crawl_folder(root: Path, seeds: Sequence[str], job: Path) -> None:
    """Serves the folder as a site, and crawls it into a new job."""
    with nginx.serving({"127.0.0.2": root}) as server:
        urls = [f"http://127.0.0.2:{server.port}/{seed}" for seed in seeds]
        command = [*FASTCRAWL, "run", *urls, "--job", str(job), "--rate", "inf"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    if not job.exists() or fastcrawl.Job(job).status().state != "finished":
        sys.exit(f"The crawl of {root} did not finish:\n{run.stderr}")

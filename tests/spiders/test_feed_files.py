import io
import json
import random
from pathlib import Path

import pytest

from fastcrawl._files.folder import Folder
from fastcrawl._spiders.feed_files import Document, FeedFile, Notes
from fastcrawl.errors import JobError

JSON = Document(b"[", b"]", b",")


class Killed(BaseException):
    pass


class MortalNotes(Notes):
    """Dies just before or just after one of its writes."""

    steps_left = -1

    def write(self, subject, value):
        self._step()
        super().write(subject, value)
        self._step()

    def _step(self):
        self.steps_left -= 1
        if self.steps_left == 0:
            raise Killed


def opened(job="job", warn=pytest.fail, dies_at=-1):
    Path(job).mkdir(exist_ok=True)
    notes = MortalNotes(Folder(job))
    notes.steps_left = dies_at
    return FeedFile("feed", notes, warn)


def write_lines(file, lines):
    file.rewrite(io.BytesIO(), overwrite=False)
    for line in lines:
        file.append(line)
    file.settle()


def lines_of(job, count):
    return [f"{job} {number}\n".encode() for number in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_jobs_that_share_a_file_and_are_killed_leave_each_line_once(seed):
    chance = random.Random(seed)
    # An earlier crawl of the same spider has left the very same lines.
    older = b"".join(lines_of("a", 3))
    Path("feed").write_bytes(older)
    for job in "aaaabbbb":
        with pytest.raises(Killed):
            write_lines(opened(job, dies_at=chance.randint(1, 8)), lines_of(job, 4))
    write_lines(opened("b"), lines_of("b", 4))
    write_lines(opened("a"), lines_of("a", 4))
    assert Path("feed").read_bytes() == older + b"".join(lines_of("b", 4) + lines_of("a", 4))


def test_output_is_found_after_another_job_has_moved_it():
    for job, count in (("a", 2), ("b", 2), ("a", 3), ("b", 3)):
        write_lines(opened(job), lines_of(job, count))
    assert Path("feed").read_bytes() == b"".join(lines_of("a", 3) + lines_of("b", 3))


@pytest.mark.parametrize("torn", [b"a", b"a 0\n", b"a 0\na "])
def test_a_torn_write_is_taken_away(torn):
    Path("feed").write_bytes(b"old\n")
    with pytest.raises(Killed):
        write_lines(opened(dies_at=2), [b"a 0\na 1\n"])
    Path("feed").write_bytes(b"old\n" + torn)
    write_lines(opened(), [b"a 0\na 1\n"])
    assert Path("feed").read_bytes() == b"old\na 0\na 1\n"


def test_a_last_line_without_its_end_is_not_continued():
    Path("feed").write_bytes(b"old")
    for _ in range(2):
        write_lines(opened(), [b"new\n"])
    assert Path("feed").read_bytes() == b"old\nnew\n"


def test_an_edited_file_loses_nothing_and_is_reported():
    write_lines(opened(), [b"a 0\n"])
    Path("feed").write_bytes(b"the user's own\n")
    warnings = []
    write_lines(opened(warn=warnings.append), [b"a 0\n"])
    assert Path("feed").read_bytes() == b"the user's own\na 0\n"
    assert "feed has changed" in warnings[0]


@pytest.mark.parametrize("older", [None, "[\n\n]", "[]", '[\n{"old": [1]}\n]\n'])
@pytest.mark.parametrize("dies_at", range(1, 5))
def test_a_document_is_whole_at_every_moment(older, dies_at):
    if older:
        Path("feed").write_text(older)
    kept = json.loads(older or "[]")
    opened().rewrite(io.BytesIO(b"[\n1\n]"), overwrite=False, document=JSON)
    with pytest.raises(Killed):
        opened(dies_at=dies_at).rewrite(io.BytesIO(b"[\n1,\n2\n]"), overwrite=False, document=JSON)
    assert json.loads(Path("feed").read_text()) in ([*kept, 1], [*kept, 1, 2])
    opened().rewrite(io.BytesIO(b"[\n1,\n2,\n3\n]"), overwrite=False, document=JSON)
    assert json.loads(Path("feed").read_text()) == [*kept, 1, 2, 3]


def test_a_note_of_version_1_is_read_and_a_newer_one_is_refused():
    write_lines(opened(), [b"a\n"])
    (note,) = Path("job/spider-feeds").iterdir()
    digest = "87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7"
    note.write_text(f'{{"version": 1, "value": [[0, 2, "{digest}", "{digest}", "written"]]}}')
    write_lines(opened(), [b"b\n"])
    assert Path("feed").read_bytes() == b"b\n"
    note.write_text('{"version": 2, "value": []}')
    with pytest.raises(JobError, match="newer fastcrawl"):
        opened()

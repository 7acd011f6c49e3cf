"""The chain of migrations, with a further step such as a later format would add."""

import sqlite3

import msgpack
import pytest

from fastcrawl._catalog import migrating, schema
from fastcrawl._catalog.journal import Journal
from fastcrawl._model.request_options import RequestOptions

NEXT = schema.Migration(
    columns={"pages": ["colour TEXT"]},
    tables=("palette (name TEXT)",),
    finish=lambda db: db.execute("INSERT INTO palette VALUES ('red')"),
)


def use_chain(monkeypatch, migrations):
    monkeypatch.setattr(migrating, "MIGRATIONS", migrations)
    monkeypatch.setattr(migrating, "VERSION", 1 + len(migrations))


def created():
    db = sqlite3.connect(":memory:", isolation_level=None)
    migrating.create(db)
    db.commit()
    return db


@pytest.fixture(params=range(1, migrating.VERSION + 1), ids="format {}".format)
def old(request, monkeypatch):
    """A database of an earlier format, once NEXT has been added to the chain."""
    released = schema.MIGRATIONS
    use_chain(monkeypatch, released[: request.param - 1])
    db = created()
    use_chain(monkeypatch, (*released, NEXT))
    return db


def test_a_migrated_database_equals_a_new_one(old):
    migrating.migrate(old)
    definitions = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert old.execute(definitions).fetchall() == created().execute(definitions).fetchall()
    assert (migrating.version_of(old), old.execute("SELECT * FROM palette").fetchall()) == (
        migrating.VERSION,
        [("red",)],
    )


def test_an_old_database_can_be_read_as_the_new_format_without_changing_it(old):
    version = migrating.version_of(old)
    migrating.present_as_current(old)
    assert old.execute("SELECT colour, kind, name FROM pages, palette").fetchall() == []
    assert migrating.version_of(old) == version < migrating.VERSION


@pytest.mark.parametrize("upgrade", [migrating.migrate, migrating.present_as_current])
@pytest.mark.parametrize("old", [1, 4, 8], indirect=True)
def test_a_batch_from_before_format_5_reads_as_a_current_one(old, upgrade):
    links = [[b"a", 1, "http://a/"], [b"b", 1, "http://a/", 0, "followed", '{"n": 1}']]
    old.execute("INSERT INTO journal VALUES (1, ?)", [msgpack.packb([7, links, [], [], ["a"], []])])
    upgrade(old)
    (batch,) = Journal(old).after(0)
    assert (batch.records, batch.removed, batch.notes) == (7, ["a"], [])
    assert [each.options for each in batch.links] == [None, RequestOptions('{"n": 1}')]

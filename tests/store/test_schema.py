"""The chain of migrations, with a further step such as a later format would add."""

import sqlite3

import pytest

from fastcrawl._store.catalog import schema

NEXT = schema.Migration(
    columns={"pages": ["colour TEXT"]},
    tables=("palette (name TEXT)",),
    finish=lambda db: db.execute("INSERT INTO palette VALUES ('red')"),
)


def use_chain(monkeypatch, migrations):
    monkeypatch.setattr(schema, "MIGRATIONS", migrations)
    monkeypatch.setattr(schema, "VERSION", 1 + len(migrations))


def created():
    db = sqlite3.connect(":memory:", isolation_level=None)
    schema.create(db)
    return db


@pytest.fixture(params=range(1, schema.VERSION + 1), ids="format {}".format)
def old(request, monkeypatch):
    """A database of an earlier format, once NEXT has been added to the chain."""
    released = schema.MIGRATIONS
    use_chain(monkeypatch, released[: request.param - 1])
    db = created()
    use_chain(monkeypatch, (*released, NEXT))
    return db


def test_a_migrated_database_equals_a_new_one(old):
    schema.migrate(old)
    definitions = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert old.execute(definitions).fetchall() == created().execute(definitions).fetchall()
    assert (schema.version_of(old), old.execute("SELECT * FROM palette").fetchall()) == (
        schema.VERSION,
        [("red",)],
    )


def test_an_old_database_can_be_read_as_the_new_format_without_changing_it(old):
    version = schema.version_of(old)
    schema.present_as_current(old)
    assert old.execute("SELECT colour, kind, name FROM pages, palette").fetchall() == []
    assert schema.version_of(old) == version < schema.VERSION

"""Creates a database, brings an older one to the current format, or shows it in that format to a reader."""

import sqlite3

from fastcrawl._catalog.schema import FORMAT_1, MIGRATIONS

VERSION = 1 + len(MIGRATIONS)


def version_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def create(db: sqlite3.Connection) -> None:
    """Creates the tables of a new job, in a transaction that it leaves open."""
    db.executescript(f"BEGIN; {FORMAT_1}")
    migrate(db)


def migrate(db: sqlite3.Connection) -> None:
    """Applies the migrations that the database lacks, within the caller's transaction."""
    for version in range(version_of(db), VERSION):
        migration = MIGRATIONS[version - 1]
        for table, name in migration.renamed.items():
            db.execute(f"ALTER TABLE {table} RENAME TO {name}")
        for table, columns in migration.columns.items():
            for column in columns:
                db.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
        for name, expression in migration.generated.items():
            db.execute(f"ALTER TABLE pages ADD COLUMN {name} AS ({expression})")
        for table in migration.tables:
            db.execute(f"CREATE TABLE {table}")
        for index in migration.indexes:
            db.execute(f"CREATE INDEX {index}")
        migration.finish(db)
        db.execute(f"PRAGMA user_version = {version + 1}")


def _as_constant(column: str) -> str:
    """Turns the definition of a new column into an expression for the value that old rows have in it."""
    default = column.partition(" DEFAULT ")[2]
    return f"{default or 'NULL'} AS {column.split()[0]}"


def present_as_current(db: sqlite3.Connection) -> None:
    """Lets an older job be read without writing to it, by adding what it lacks as empty temporary objects."""
    if version_of(db) == VERSION:
        return
    db.execute("PRAGMA temp_store = MEMORY")
    sources: dict[str, str] = {}
    temporary: set[str] = set()

    def add_columns(table: str, columns: list[str]) -> None:
        source = sources.get(table, f"main.{table}")
        sources[table] = f"(SELECT {', '.join(['*', *columns])} FROM {source})"

    for migration in MIGRATIONS[version_of(db) - 1 :]:
        for table, name in migration.renamed.items():
            sources[name] = sources.pop(table, f"main.{table}")
        for table, columns in migration.columns.items():
            if table in temporary:
                for column in columns:
                    db.execute(f"ALTER TABLE temp.{table} ADD COLUMN {column}")
            else:
                add_columns(table, list(map(_as_constant, columns)))
        for name, expression in migration.generated.items():
            add_columns("pages", [f"{expression} AS {name}"])
        for table in migration.tables:
            db.execute(f"CREATE TEMP TABLE {table}")
            temporary.add(table.split()[0])
        sources |= migration.present(db)
    for table, source in sources.items():
        db.execute(f"CREATE TEMP VIEW {table} AS SELECT * FROM {source}")

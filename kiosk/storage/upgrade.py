"""Bring the tables of a store or a hub to this release's format, with the migrations in `migrations/versions`."""

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.storage.schema import BASELINE_REVISION
from kiosk.storage.tallies import recount_tallies


def read_revision(connection: sa.Connection) -> str | None:
    """Return the format of a database, or None if it has never been migrated."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def refuse_unsupported_revision(revision: str, source: object) -> None:
    """Raise UserError if a store, backup or hub is older than the first release. `source` names it."""
    if revision < BASELINE_REVISION:
        raise UserError(
            _(
                "{source} was written by a Greengrocer from before release 0.4.0, and was left as it is. "
                "Upgrade it with release 0.4.0 first.",
                source=source,
            )
        )


def upgrade_schema(connection: sa.Connection) -> None:
    """Create or upgrade the tables, and count the tallies again."""
    if revision := read_revision(connection):
        refuse_unsupported_revision(revision, "The database")
    run_migrations(connection, "head")
    recount_tallies(connection)


def recreate_copy_index(connection: sa.Connection, table: str, *key_columns: str) -> None:
    """Make a table's index of all its columns again, for a migration that has added one. See `double_read.py`."""
    if connection.dialect.name != "sqlite":  # PostgreSQL limits the size of an index's rows
        return
    names = [column["name"] for column in sa.inspect(connection).get_columns(table)]
    columns = [*key_columns, *(name for name in names if name not in key_columns)]
    quote = connection.dialect.identifier_preparer.quote
    connection.exec_driver_sql(f"DROP INDEX IF EXISTS ix_{table}_copy")
    connection.exec_driver_sql(f"CREATE INDEX ix_{table}_copy ON {table} ({', '.join(map(quote, columns))})")


def run_migrations(connection: sa.Connection, target_revision: str) -> None:
    """Run Alembic up to a revision, or to "head", in the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "kiosk.storage:migrations")
    command.upgrade(config, target_revision)

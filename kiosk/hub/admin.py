"""What a hub's owner does: sets it up, and gives each machine a login of its own."""

import os
import secrets
import subprocess
from collections.abc import Collection
from contextlib import closing
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from psycopg import sql
from psycopg.conninfo import make_conninfo
from sqlalchemy.dialects import postgresql

from kiosk.errors import UserError, describe_error
from kiosk.hub.checks import RULES
from kiosk.hub.connection import Hub, HubError, connection_options
from kiosk.hub.members import Member
from kiosk.storage.clock import system_time
from kiosk.storage.database import to_json
from kiosk.storage.ledger.tallies import recount_tallies
from kiosk.storage.schema import REVISION, scales, senders
from kiosk.storage.upgrade import read_revision, upgrade_schema
from models.files import PRIVATE, atomic_write
from models.pretrained import PRETRAINED_NAME as PRETRAINED

LEAST_VERSION = 14

_CONSTANTS = """
CREATE OR REPLACE FUNCTION change_rules() RETURNS jsonb LANGUAGE sql IMMUTABLE RETURN {rules}::jsonb;
CREATE OR REPLACE FUNCTION pretrained_model() RETURNS text LANGUAGE sql IMMUTABLE RETURN {pretrained};
"""


def set_up_hub(url: str, recounts: bool = False, dump_folder: Path | None = Path()) -> Path | None:
    """Make the database if there is none, and upgrade it if it is behind.

    Before an upgrade it is dumped into `dump_folder`, unless that is None. Return the dump.
    """
    dump = None
    with closing(Hub(url)) as hub:
        _make_database(url, hub)
        with hub.write() as connection:
            if (connection.dialect.server_version_info or ()) < (LEAST_VERSION,):
                raise HubError(f"A hub needs PostgreSQL {LEAST_VERSION} or later.")
            if connection.scalar(sa.text("SHOW server_encoding")) != "UTF8":
                raise HubError(f"The database {hub.address} must have the encoding UTF8.")
            found, tables = read_revision(connection) or "", sa.inspect(connection).get_table_names()
            if tables and senders.name not in tables:
                raise HubError(f"{hub.address} holds another program's tables. Name an empty or a new database.")
            if found > REVISION:
                raise HubError(f"The hub at {hub.address} was written by a newer Greengrocer. Nothing was changed.")
            if found < REVISION:
                if found and dump_folder:
                    dump = _dump(url, dump_folder.resolve())
                upgrade_schema(connection)
            elif recounts:
                recount_tallies(connection)
            names = _names(connection)
            for group in names["scales"], names["offices"]:
                _make_role(connection, group)
            _install_checks(connection)
            _run(connection, files(__package__).joinpath("rights.sql").read_text(), **names)
    return dump


def _install_checks(connection: sa.Connection) -> None:
    rules = {subject: {name: asdict(rule) for name, rule in fields.items()} for subject, fields in RULES.items()}
    _driver(connection).execute(sql.SQL(_CONSTANTS).format(rules=to_json(rules), pretrained=PRETRAINED))
    _driver(connection).execute(files(__package__).joinpath("checks.sql").read_text())


def _dump(url: str, folder: Path) -> Path:
    options = connection_options(url)
    environment = dict(os.environ)
    if "password" in options:
        environment["PGPASSWORD"] = options.pop("password")  # anyone can read a command line
    file = folder / f"greengrocer-hub-{system_time().astimezone():%Y-%m-%d-%H%M%S}.sql.gz"
    command = ["pg_dump", "--create", "--compress=1", "--no-password", "--lock-wait-timeout=5s"]
    try:
        with atomic_write(file, PRIVATE) as draft:
            command += ["--file", str(draft), "--dbname", make_conninfo(**options)]
            subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=True)
    except subprocess.CalledProcessError as error:
        cause = error.stderr.strip().partition("\n")[0]
    except (OSError, UserError) as error:
        cause = describe_error(error)
    else:
        return file
    raise HubError(
        f"The hub was not upgraded, as no dump of it could be made first: {cause.rstrip('.')}. "
        "Run deploy/hub.sh on its server; or dump it yourself, and add --no-dump."
    )


def enrol(connection: sa.Connection, member: Member, sends_for: Collection[str]) -> tuple[str, str]:
    """Returns its user and password. An earlier password of this machine ends."""
    names, password = _names(connection), secrets.token_urlsafe(24)
    role = f"{names['database'][:40]}_{member.id.replace('-', '')[:12]}"
    # Hashed here, so that the server's log never has it.
    secret = _driver(connection).pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    # A new role, so that open connections of the old one lose their rights, and no earlier grant stays.
    statements = f"DROP ROLE IF EXISTS {{role}}; CREATE ROLE {{role}} LOGIN PASSWORD {sql.quote(secret)};"
    statements += "GRANT {scales}, {offices} TO {role}" if member.is_office else "GRANT {scales} TO {role}"
    _run(connection, statements, role=role, **names)
    row = {
        name: getattr(member, name) for name in ("id", "name", "branch", "currency", "unit", "is_office", "settings")
    }
    row["role"] = role
    connection.execute(postgresql.insert(scales).values(row).on_conflict_do_update(index_elements=["id"], set_=row))
    sending = [{"role": role, "scale": each} for each in {member.id, *sends_for}]
    connection.execute(postgresql.insert(senders).on_conflict_do_nothing(), sending)
    return role, password


def dismiss(connection: sa.Connection, member: Member) -> None:
    """Its sales stay. A connection that it still has open is left with no rights."""
    if member.role:
        _run(connection, "DROP ROLE IF EXISTS {role}", role=member.role)
    connection.execute(senders.delete().where(senders.c.role == member.role))
    connection.execute(scales.update().where(scales.c.id == member.id), {"role": None})


def _make_database(url: str, hub: Hub) -> None:
    name = connection_options(url)["dbname"]
    try:
        with hub.read():
            return
    except HubError as error:
        try:
            with closing(Hub(url, dbname="postgres")) as server, server.autocommit() as connection:
                _run(connection, "CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'", name=name)
        except HubError:
            raise error from None


def _names(connection: sa.Connection) -> dict[str, str]:
    """Roles belong to the whole server, which may hold several hubs."""
    database: str = connection.execute(sa.select(sa.func.current_database())).scalar_one()
    return {"database": database, "scales": f"{database[:40]}_scales", "offices": f"{database[:40]}_offices"}


def _make_role(connection: sa.Connection, role: str) -> None:
    if not connection.scalar(sa.text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}):
        _run(connection, "CREATE ROLE {role}", role=role)


def _run(connection: sa.Connection, statements: str, **names: str) -> None:
    _driver(connection).execute(sql.SQL(statements).format(**{key: sql.Identifier(names[key]) for key in names}))


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection

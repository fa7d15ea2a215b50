"""Does the work of a hub's owner: creates and upgrades the database, and gives each member a login of its own."""

import os
import secrets
import subprocess
from collections.abc import Collection
from contextlib import closing
from dataclasses import asdict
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
from kiosk.storage.schema import REVISION, scales, senders
from kiosk.storage.tallies import recount_tallies
from kiosk.storage.upgrade import read_revision, refuse_unsupported_revision, upgrade_schema
from models.files import PRIVATE, atomic_write
from models.pretrained import PRETRAINED_NAME

MIN_POSTGRES_VERSION = 14

# A role is named DATABASE_SUFFIX, within PostgreSQL's 63 bytes. deploy/hub/grant-roles.sql has the same lengths.
_ROLE_PREFIX_LENGTH = 40
_ROLE_ID_LENGTH = 12

_CHECKS_SQL = Path(__file__).with_name("checks.sql")
_RIGHTS_SQL = Path(__file__).with_name("rights.sql")
_CONSTANTS_SQL = """
CREATE OR REPLACE FUNCTION change_rules() RETURNS jsonb LANGUAGE sql IMMUTABLE RETURN {rules}::jsonb;
CREATE OR REPLACE FUNCTION pretrained_model() RETURNS text LANGUAGE sql IMMUTABLE RETURN {pretrained};
"""


def set_up_hub(url: str, recount: bool = False, dump_folder: Path | None = Path()) -> Path | None:
    """Create the database if there is none, upgrade it if it is behind, and install its checks and rights.

    Before an upgrade it is dumped into `dump_folder`, unless that is None. Return the dump's file.
    """
    dump = None
    with closing(Hub(url)) as hub:
        _create_database_if_missing(url, hub)
        with hub.write() as connection:
            revision = read_revision(connection) or ""
            _check_database(connection, hub.address, revision)
            if revision < REVISION:
                if revision and dump_folder:
                    dump = _dump(url, dump_folder.resolve())
                upgrade_schema(connection)
            elif recount:
                recount_tallies(connection)
            _install_checks(connection)
            _install_rights(connection)
    return dump


def create_login(connection: sa.Connection, member: Member, sends_for: Collection[str]) -> tuple[str, str]:
    """Register a member, and return the user and password of its new login. Its earlier login ends.

    `sends_for` has the ids of other scales whose entries its ledger holds, as a clone's does.
    """
    member_id = member.id.replace("-", "")
    role = _role_name(connection, member_id[:_ROLE_ID_LENGTH])
    password = secrets.token_urlsafe(24)
    # Hashed here, so that the server's log never has it.
    hashed = _driver(connection).pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    # A new role, so that open connections of the old one lose their rights, and no earlier grant stays.
    _execute(connection, "DROP ROLE IF EXISTS {role}", role=role)
    _execute(connection, "CREATE ROLE {role} LOGIN PASSWORD " + sql.quote(hashed), role=role)
    _execute(connection, "GRANT {group} TO {role}", group=_role_name(connection, "scales"), role=role)
    if member.is_office:
        _execute(connection, "GRANT {group} TO {role}", group=_role_name(connection, "offices"), role=role)

    row = {
        "id": member.id,
        "name": member.name,
        "branch": member.branch,
        "currency": member.currency,
        "unit": member.unit,
        "is_office": member.is_office,
        "settings": member.settings,
        "role": role,
    }
    connection.execute(postgresql.insert(scales).values(row).on_conflict_do_update(index_elements=["id"], set_=row))
    sender_rows = [{"role": role, "scale": scale_id} for scale_id in {member.id, *sends_for}]
    connection.execute(postgresql.insert(senders).on_conflict_do_nothing(), sender_rows)
    return role, password


def revoke_login(connection: sa.Connection, member: Member) -> None:
    """End a member's login. Its sales stay, and a connection that it still has open is left with no rights."""
    if member.role:
        _execute(connection, "DROP ROLE IF EXISTS {role}", role=member.role)
    connection.execute(senders.delete().where(senders.c.role == member.role))
    connection.execute(scales.update().where(scales.c.id == member.id), {"role": None})


def _create_database_if_missing(url: str, hub: Hub) -> None:
    create = "CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'"
    try:
        with hub.read():
            return
    except HubError as connect_error:
        try:
            with closing(Hub(url, dbname="postgres")) as server, server.autocommit() as connection:
                _execute(connection, create, name=connection_options(url)["dbname"])
        except HubError:
            raise connect_error from None  # it says more, such as that the password is wrong


def _check_database(connection: sa.Connection, address: str, revision: str) -> None:
    """Raise UserError unless the database is empty, or a hub that this program can use or upgrade."""
    if (connection.dialect.server_version_info or ()) < (MIN_POSTGRES_VERSION,):
        raise HubError(f"A hub needs PostgreSQL {MIN_POSTGRES_VERSION} or later.")
    if connection.scalar(sa.text("SHOW server_encoding")) != "UTF8":
        raise HubError(f"The database {address} must have the encoding UTF8.")
    tables = sa.inspect(connection).get_table_names()
    if tables and senders.name not in tables:
        raise HubError(f"{address} holds another program's tables. Name an empty or a new database.")
    if revision > REVISION:
        raise HubError(f"The hub at {address} was written by a newer Greengrocer. Nothing was changed.")
    if revision:
        refuse_unsupported_revision(revision, f"The hub at {address}")


def _dump(url: str, folder: Path) -> Path:
    """Save the hub into a new file with pg_dump, and return the file."""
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


def _install_checks(connection: sa.Connection) -> None:
    rules = {}
    for subject, fields in RULES.items():
        rules[subject] = {name: asdict(rule) for name, rule in fields.items()}
    _driver(connection).execute(sql.SQL(_CONSTANTS_SQL).format(rules=to_json(rules), pretrained=PRETRAINED_NAME))
    _driver(connection).execute(_CHECKS_SQL.read_text())


def _install_rights(connection: sa.Connection) -> None:
    groups = {name: _role_name(connection, name) for name in ("scales", "offices")}
    for role in groups.values():
        if not connection.scalar(sa.text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}):
            _execute(connection, "CREATE ROLE {role}", role=role)
    _execute(connection, _RIGHTS_SQL.read_text(), database=_database_name(connection), **groups)


def _role_name(connection: sa.Connection, suffix: str) -> str:
    """Return a role's name, which begins with the database's, as one server's roles are shared by all its hubs."""
    return f"{_database_name(connection)[:_ROLE_PREFIX_LENGTH]}_{suffix}"


def _database_name(connection: sa.Connection) -> str:
    return str(connection.scalar(sa.select(sa.func.current_database())))


def _execute(connection: sa.Connection, statements: str, **names: str) -> None:
    """Run SQL in which each `{placeholder}` stands for a quoted identifier."""
    identifiers = {placeholder: sql.Identifier(name) for placeholder, name in names.items()}
    _driver(connection).execute(sql.SQL(statements).format(**identifiers))


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection

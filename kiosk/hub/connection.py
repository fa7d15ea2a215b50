"""Connects to a hub, with timeouts and readable errors, and inserts rows there in bulk.

No message made here repeats the URL, as it holds a password.
"""

import re
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import Any
from urllib.parse import unquote

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from kiosk.errors import UserError
from kiosk.messages import _, join_messages
from kiosk.settings.hub_url import parse_hub_url
from kiosk.storage.database import to_json
from kiosk.storage.schema import REVISION, UtcTime

DEFAULT_PORT = 5432
LOCK_TIMEOUT = 5.0  # seconds that a statement waits for a table which someone else has locked
ANSWER_TIMEOUT = 30.0  # seconds, for a server that keeps the connection open and says nothing

_DEFAULT_OPTIONS = {
    "client_encoding": "utf8",
    "application_name": "greengrocer",
    # A pulled cable gives no error, so only a timeout ends the wait.
    "connect_timeout": 8,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}

# What to do about an error of PostgreSQL's, by a pattern in its message.
_ADVICE = {
    'database ".*" does not exist': _("`greengrocer hub init` makes it."),
    'failed for user ".*_[0-9a-f]{12}"': _("This machine was removed, or has joined again elsewhere. Join it again."),
    "no password supplied": _("If this store was restored, run `greengrocer hub join` again under its name."),
    "permission denied to (alter|drop|grant) role": _("After an upgrade of PostgreSQL, run deploy/hub.sh again."),
}
_CONNECTION_STATES = ("08", "28", "57P")  # SQLSTATEs of a lost connection, a refused login and a shutdown
_BAD_ROW_STATES = ("22", "23", "54", "P0001")  # bad data, a broken constraint, too large, and a trigger's RAISE


class HubError(UserError):
    """The hub cannot be reached, or has refused a request."""


class HubUnreachableError(HubError):
    """Nothing can be done at the hub: there is no connection or no login, or it is of another version."""


def connection_options(url: str) -> dict[str, str]:
    """Return libpq's options for a URL.

    Beyond this machine they ask for TLS, and for a login that proves that the server knows the password.
    """
    parts = parse_hub_url(url)
    options = parts.translate_connect_args(username="user", database="dbname")
    options["port"] = str(parts.port or DEFAULT_PORT)
    if parts.host:
        options["host"] = unquote(parts.host)  # it may be the folder of a Unix socket
    for name, values in parts.normalized_query.items():
        options[name] = values[-1]
    host = options.get("hostaddr") or options.get("host", "")
    if not _is_this_machine(host) and "sslmode" not in options:
        return {"sslmode": "require", "channel_binding": "require"} | options
    return options


def with_login(url: str, user: str, password: str) -> str:
    """Return the URL with another user and password."""
    parts = parse_hub_url(url).difference_update_query(["user", "password"])
    return parts.set(username=user, password=password).render_as_string(hide_password=False)


def hub_address(url: str) -> str:
    """Return the host, port and database of a URL, which are safe to show."""
    options = connection_options(url)
    return f"{options.get('host')}:{options['port']}/{options['dbname']}"


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    is_socket_folder = host.startswith("/") and "," not in host
    return host.lower() == "localhost" or is_socket_folder


class _TimedConnection(psycopg.Connection[Any]):
    """A connection that gives up on a server that hangs. The server's kernel still answers, so TCP does not notice."""

    timeout: float | None = ANSWER_TIMEOUT

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        if self.timeout is not None:
            gen = self._with_timeout(gen, self.timeout)
        return super().wait(gen, *args, **options)

    def _with_timeout(self, exchange: Generator[Any, Any, Any], timeout: float) -> Generator[Any, Any, Any]:
        """Wrap one of psycopg's generators, which yield what to wait for and are sent whether the socket is ready."""
        deadline = time.monotonic() + timeout
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                if ready:
                    deadline = time.monotonic() + timeout
                elif time.monotonic() > deadline:
                    self.pgconn.finish()
                    raise psycopg.OperationalError("it does not answer")
                awaited = exchange.send(ready)
        except StopIteration as finished:
            return finished.value


class Hub:
    """A pool of connections to a hub. It connects at first use, and turns the driver's errors into `HubError`."""

    def __init__(self, url: str, **overrides: str) -> None:
        self.address = hub_address(url)
        options: dict[str, Any] = _DEFAULT_OPTIONS | connection_options(url) | overrides
        options["options"] = f"-c lock_timeout={LOCK_TIMEOUT}s {options.get('options', '')}"
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=lambda: _TimedConnection.connect(**options),
            json_serializer=to_json,
            hide_parameters=True,
            pool_pre_ping=True,
        )

    def read(self) -> AbstractContextManager[sa.Connection]:
        """Open a transaction that sees one snapshot. It has no timeout, as a report's query may take long."""
        return self._connect("REPEATABLE READ", timeout=None)

    def write(self) -> AbstractContextManager[sa.Connection]:
        """Open a transaction that commits at the end of the block."""
        return self._connect("READ COMMITTED", timeout=None)

    def autocommit(self) -> AbstractContextManager[sa.Connection]:
        """Open a connection on which each statement commits by itself, so a scale that is cut off holds no lock."""
        return self._connect("AUTOCOMMIT", timeout=ANSWER_TIMEOUT)

    def check_revision(self) -> None:
        """Raise HubUnreachableError unless the database is a hub with this program's schema."""
        with self.autocommit() as connection:
            is_set_up = connection.scalar(sa.select(sa.func.to_regclass("senders").is_not(None)))
            revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if is_set_up else None
        if not revision:
            raise HubUnreachableError(
                _("{address} is not a hub yet. `greengrocer hub init` makes it one.", address=self.address)
            )
        if revision != REVISION:
            problem = _("The hub at {address} is of another version of Greengrocer.", address=self.address)
            advice = _("Upgrade this machine.") if revision > REVISION else _("Upgrade it with `greengrocer hub init`.")
            raise HubUnreachableError(join_messages(" ", [problem, advice]))

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connect(self, isolation: str, timeout: float | None) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect().execution_options(isolation_level=isolation) as connection, connection.begin():
                driver: Any = connection.connection.driver_connection
                driver.timeout = timeout
                try:
                    yield connection
                finally:
                    driver.timeout = ANSWER_TIMEOUT
        except sa.exc.DBAPIError as error:
            raise self._to_hub_error(error.orig or error) from None
        except psycopg.Error as error:
            raise self._to_hub_error(error) from None

    def _to_hub_error(self, error: BaseException) -> HubError:
        cause = _first_line(error).split("failed: ")[-1]  # without libpq's "connection to server at ... failed: "
        if isinstance(error, psycopg.errors.LockNotAvailable):
            cause = _("another program has locked one of its tables")
        problem = _("The hub at {place} cannot be used: {cause}", place=self.address, cause=cause)
        advice = next((text for pattern, text in _ADVICE.items() if re.search(pattern, cause)), "")
        message = join_messages(". ", [problem, advice])
        return HubUnreachableError(message) if _is_connection_failure(error) else HubError(message)


def _is_connection_failure(error: BaseException) -> bool:
    if not isinstance(error, psycopg.OperationalError):
        return False
    return not error.sqlstate or error.sqlstate.startswith(_CONNECTION_STATES)


def _first_line(error: BaseException) -> str:
    line = str(error).strip().partition("\n")[0]
    return " ".join(line.split())


@dataclass
class InsertResult:
    """How many rows were new to the hub, and which it refused."""

    inserted: int = 0
    refused: dict[str, str] = field(default_factory=dict)  # the cause, by the row's UUID


def insert_new_rows(hub: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> InsertResult:
    """Insert rows in their order, skipping those whose UUID the hub has and those that it refuses.

    The values are those of `raw_columns`. A refused batch is halved until the bad rows are found.
    """
    if not rows:
        return InsertResult()
    try:
        return InsertResult(inserted=_insert_batch(hub, table, rows))
    except sa.exc.DBAPIError as error:
        sqlstate = getattr(error.orig, "sqlstate", None) or ""
        if not sqlstate.startswith(_BAD_ROW_STATES):
            raise
        if len(rows) == 1:
            return InsertResult(refused={rows[0]["uuid"]: _first_line(error.orig or error)})
    half = len(rows) // 2
    first = insert_new_rows(hub, table, rows[:half])
    second = insert_new_rows(hub, table, rows[half:])
    return InsertResult(first.inserted + second.inserted, first.refused | second.refused)


def _insert_batch(hub: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> int:
    """Insert rows with one statement, which unpacks them from a JSON list. Return how many were new."""
    names = list(rows[0])
    json_names = {name for name in names if isinstance(table.c[name].type, sa.JSON)}  # these travel as text
    columns = [sa.column(name, sa.Text if name in json_names else table.c[name].type) for name in names]
    payload = sa.cast(sa.literal(to_json(rows)), sa.JSON)
    unpacked = sa.func.json_to_recordset(payload).table_valued(*columns).render_derived(with_types=True)
    values = [sa.cast(unpacked.c[name], sa.JSON) if name in json_names else unpacked.c[name] for name in names]
    insert = postgresql.insert(table).from_select(names, sa.select(*values))
    insert = insert.on_conflict_do_nothing(index_elements=["uuid"])
    return hub.execute(insert, execution_options={"preserve_rowcount": True}).rowcount


def raw_columns(table: sa.Table) -> list[sa.ColumnElement[Any]]:
    """Return a table's columns for reading them as SQLite holds them, with times and JSON as text."""
    return [sa.type_coerce(column, sa.types.NullType).label(column.name) for column in table.columns]


def clamp_time(column: sa.Column[datetime]) -> sa.ColumnElement[datetime]:
    """Bring a hub's time within what Python can hold. A hub of release 0.4.0 accepted any, even `infinity`."""
    earliest = sa.literal(datetime(1900, 1, 1, tzinfo=UTC), UtcTime)
    latest = sa.literal(datetime(3000, 1, 1, tzinfo=UTC), UtcTime)
    clamped = sa.case((column < earliest, earliest), (column > latest, latest), else_=column)
    return sa.type_coerce(clamped, UtcTime).label(column.name)

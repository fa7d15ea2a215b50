"""Turns a hub's URL into the options of a connection."""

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


def connection_options(url: str) -> dict[str, str]:
    """Return libpq's options for a URL.

    Beyond this machine they ask for TLS, and for a login that proves that the server knows the password.
    """
    parts = parse_hub_url(url)
    options = {
        name: str(value) for name, value in parts.translate_connect_args(username="user", database="dbname").items()
    }
    options.setdefault("port", str(DEFAULT_PORT))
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
    """Return the host, port and database of a URL, which may be shown."""
    options = connection_options(url)
    return f"{options.get('host')}:{options['port']}/{options['dbname']}"


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    is_socket_folder = host.startswith("/") and "," not in host
    return host.lower() == "localhost" or is_socket_folder


# JOINED from kiosk/storage/hub/connection.py:
# The way to a hub.


LOCK_TIMEOUT = 5.0  # seconds that a statement waits for a table which someone else has locked
ANSWER_TIMEOUT = 30.0  # for a server that keeps the connection open and says nothing

# A cable that is pulled says nothing, so the silence must end the wait.
_PATIENCE = {
    "connect_timeout": 8,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}

_ADVICE = {
    'database ".*" does not exist': "`greengrocer hub init` makes it.",
    'failed for user ".*_[0-9a-f]{12}"': "This machine was removed, or has joined anew elsewhere. Join it again.",
    "permission denied to (alter|drop|grant) role": "After an upgrade of PostgreSQL, run deploy/hub.sh again.",
}
_CONNECTION_STATES = ("08", "28", "57P")  # SQLSTATEs of a lost connection, a refused login and a shutdown
_BAD_ROW_STATES = ("22", "23", "54", "P0001")  # bad data, a broken constraint, too large, and a trigger's RAISE


class HubError(UserError):
    """The hub is out of reach, or refuses."""


class HubUnreachable(HubError):
    """Nothing can be done at the hub: there is no connection or no login, or it is of another version."""


class _Connection(psycopg.Connection[Any]):
    """Gives up on a server that hangs. Its kernel still answers, so the TCP timeouts do not notice."""

    timeout: float | None = ANSWER_TIMEOUT

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        return super().wait(gen if self.timeout is None else self._within(gen, self.timeout), *args, **options)

    def _within(self, exchange: Generator[Any, Any, Any], timeout: float) -> Generator[Any, Any, Any]:
        deadline = time.monotonic() + timeout
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    deadline = time.monotonic() + timeout
                elif time.monotonic() > deadline:
                    self.pgconn.finish()
                    raise psycopg.OperationalError("it does not answer")
                wanted = exchange.send(ready)
        except StopIteration as finished:
            return finished.value


class Hub:
    def __init__(self, url: str, **options: str) -> None:
        self.address = hub_address(url)
        defaults = _PATIENCE | {"client_encoding": "utf8", "application_name": "greengrocer"}
        self._options: dict[str, Any] = defaults | connection_options(url) | options
        self._options["options"] = f"-c lock_timeout={LOCK_TIMEOUT}s {self._options.get('options', '')}"
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=lambda: _Connection.connect(**self._options),
            json_serializer=to_json,
            hide_parameters=True,
            pool_pre_ping=True,
        )

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent snapshot. A query may take any time, as a report's can."""
        return self._connected("REPEATABLE READ", None)

    def write(self) -> AbstractContextManager[sa.Connection]:
        """All or nothing."""
        return self._connected("READ COMMITTED", None)

    def autocommit(self) -> AbstractContextManager[sa.Connection]:
        """Every statement commits by itself, so a scale that is cut off holds no lock."""
        return self._connected("AUTOCOMMIT", ANSWER_TIMEOUT)

    def check_revision(self) -> None:
        with self.autocommit() as connection:
            is_set_up = connection.scalar(sa.select(sa.func.to_regclass("senders").is_not(None)))
            found = is_set_up and connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if not found:
            raise HubUnreachable(f"{self.address} is not a hub yet. `greengrocer hub init` makes it one.")
        if found != REVISION:
            advice = "Upgrade this machine." if found > REVISION else "Upgrade it with `greengrocer hub init`."
            raise HubUnreachable(f"The hub at {self.address} is of another version of Greengrocer. {advice}")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self, isolation: str, timeout: float | None) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect().execution_options(isolation_level=isolation) as connection, connection.begin():
                driver: Any = connection.connection.driver_connection
                driver.timeout = timeout
                try:
                    yield connection
                finally:
                    driver.timeout = ANSWER_TIMEOUT
        except sa.exc.DBAPIError as error:
            raise self._explained(error.orig or error) from None
        except psycopg.Error as error:
            raise self._explained(error) from None

    def _explained(self, error: BaseException) -> HubError:
        cause = _cause_of(error).rpartition("failed: ")[2]
        if isinstance(error, psycopg.errors.LockNotAvailable):
            cause = _("another program has locked one of its tables")
        message = _("The hub at {place} cannot be used: {cause}", place=self.address, cause=cause)
        advice = next((text for sign, text in _ADVICE.items() if re.search(sign, cause)), "")
        is_lost = isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(
            _CONNECTION_STATES
        )
        return (HubUnreachable if is_lost else HubError)(join_messages(". ", [message, advice]))


@dataclass
class Added:
    count: int = 0  # of the rows that were new
    refused: dict[str, str] = field(default_factory=dict)  # each cause, by the row's UUID


def add_new_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> Added:
    """Insert rows in their order, passing over UUIDs that are there and rows that the hub refuses.

    The values are as SQLite holds them: times and JSON as text.
    """
    try:
        return Added(_insert(connection, table, rows) if rows else 0)
    except sa.exc.DBAPIError as error:
        if not (getattr(error.orig, "sqlstate", None) or "").startswith(_BAD_ROW_STATES):
            raise
        if len(rows) == 1:
            return Added(0, {rows[0]["uuid"]: _cause_of(error.orig or error)})
    half = len(rows) // 2
    first = add_new_rows(connection, table, rows[:half])
    second = add_new_rows(connection, table, rows[half:])
    return Added(first.count + second.count, first.refused | second.refused)


def _cause_of(error: BaseException) -> str:
    return " ".join(str(error).strip().partition("\n")[0].split())


def _insert(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> int:
    names = list(rows[0])
    is_json = {name: isinstance(table.c[name].type, sa.JSON) for name in names}
    columns = (sa.column(name, sa.Text if is_json[name] else table.c[name].type) for name in names)
    sent = sa.func.json_to_recordset(sa.cast(sa.literal(to_json(rows)), sa.JSON)).table_valued(*columns)
    sent = sent.render_derived(with_types=True)
    values = sa.select(*(sa.cast(sent.c[name], sa.JSON) if is_json[name] else sent.c[name] for name in names))
    adding = postgresql.insert(table).from_select(names, values).on_conflict_do_nothing(index_elements=["uuid"])
    return connection.execute(adding, execution_options={"preserve_rowcount": True}).rowcount


def as_stored(table: sa.Table, *left_out: str) -> list[sa.ColumnElement[Any]]:
    """Its columns, with no conversion."""
    return [sa.type_coerce(each, sa.types.NullType).label(each.name) for each in table.c if each.name not in left_out]


def readable_time(column: sa.Column[datetime]) -> sa.ColumnElement[datetime]:
    """Bring a hub's time within what Python can hold. A hub of release 0.4.0 accepted any, even `infinity`."""
    earliest = sa.literal(datetime(1900, 1, 1, tzinfo=UTC), UtcTime)
    latest = sa.literal(datetime(3000, 1, 1, tzinfo=UTC), UtcTime)
    clamped = sa.case((column < earliest, earliest), (column > latest, latest), else_=column)
    return sa.type_coerce(clamped, UtcTime).label(column.name)

"""Reads a hub's URL. No message made here repeats it, as it holds a password."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import URL

_SCHEMES = ("postgresql", "postgres")
_MAX_PORT = 65535
_ADVICE = (
    "a hub's URL is written postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
    "with any / ? # or % in the password as %2F %3F %23 or %25"
)


def parse_hub_url(url: str) -> "URL":
    """Return the parts of a hub's URL. Raise ValueError if it does not name a PostgreSQL server and a database."""
    import sqlalchemy as sa  # late, so that reading the settings of a store with no hub does not load it

    # SQLAlchemy ends a password at its first @, and would show the rest of it as the host.
    scheme, _, rest = url.strip().partition("://")
    login, at_sign, place = rest.rpartition("@")
    if any(delimiter in login for delimiter in "/?#"):
        raise ValueError(_ADVICE)
    try:
        parts = sa.make_url(f"{scheme.lower()}://{login.replace('@', '%40')}{at_sign}{place}")
    except (sa.exc.ArgumentError, ValueError):
        raise ValueError(_ADVICE) from None

    database = (parts.database or "").strip("/")
    has_host = bool(parts.host) or "host" in parts.query
    is_port_valid = parts.port is None or 0 < parts.port <= _MAX_PORT
    if not (parts.get_backend_name() in _SCHEMES and has_host and is_port_valid and database):
        raise ValueError(_ADVICE)
    return parts.set(database=database)


def check_hub_url(url: str) -> str:
    """Return a hub's URL without the spaces around it. Raise ValueError if it cannot be used."""
    parse_hub_url(url)
    return url.strip()

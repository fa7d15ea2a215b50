"""Turns a hub's URL into the options of a connection."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote

from kiosk.hub_url import checked_url as checked_url
from kiosk.hub_url import parse_hub_url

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


def place_of(url: str) -> str:
    """Return the host, port and database of a URL, which may be shown."""
    options = connection_options(url)
    return f"{options.get('host')}:{options['port']}/{options['dbname']}"


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    is_socket_folder = host.startswith("/") and "," not in host
    return host.lower() == "localhost" or is_socket_folder

"""A hub's URL, and the connection that it gives."""

from contextlib import closing

import pytest

from kiosk.errors import UserError
from kiosk.hub.connection import Hub, connection_options
from kiosk.settings.hub_url import check_hub_url
from testkit.postgres import PASSWORD
from testkit.products import with_settings


@pytest.mark.parametrize(
    ("place", "sslmode"),
    [
        ("hub.example/x", "require"),
        ("10.0.0.5/x", "require"),
        ("localhost/x", None),
        ("[::1]/x", None),
        ("localhost/x?host=far&", "require"),
        ("far/x?sslmode=verify-full", "verify-full"),
    ],
)
def test_beyond_this_machine_tls_is_the_default(place, sslmode):
    assert connection_options(f"postgresql://a:b@{place}").get("sslmode") == sslmode


def test_the_options_for_a_remote_hub_give_a_tls_connection(chain):
    remote = {name: value for name, value in connection_options("postgresql://far/x").items() if value == "require"}
    assert remote.keys() == {"sslmode", "channel_binding"}
    with closing(Hub(chain.url, **remote)) as hub, hub.read() as connection:
        assert connection.connection.pgconn.ssl_in_use


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:123/secret@hub/x",
        "postgresql://me:sec#secret@hub/x",
        "mysql://me:secret@hub/x",
        "postgresql://me:secret@hub",
        "me:secret@hub/x",
        "postgresql://me:12/s?secret@hub/x",
    ],
)
def test_a_bad_url_is_refused_without_repeating_it(make_store, url):
    with pytest.raises(UserError, match=r"hub\.url: a hub's URL is written") as refusal:
        make_store(edit=with_settings(hub={"url": url}))
    assert "secret" not in str(refusal.value)


def test_a_password_may_hold_an_at_sign_and_escapes(postgres):
    assert connection_options(postgres.new_url())["password"] == PASSWORD
    assert connection_options("postgres://me:p@ss@hub/x")["password"] == "p@ss"
    assert check_hub_url(" postgres://me:p@ss@hub/x ") == "postgres://me:p@ss@hub/x"

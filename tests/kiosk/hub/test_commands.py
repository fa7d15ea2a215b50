"""A chain as its owner sets it up, and as it runs."""

import time
from contextlib import closing

import pytest
from typer.testing import CliRunner

from kiosk.cli.main import app
from kiosk.errors import UserError
from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import Hub, connection_options
from kiosk.settings.file import load_settings
from kiosk.settings.hub_url import check_hub_url
from testkit.hub import price_of, sync
from testkit.postgres import PASSWORD
from testkit.products import APPLE, BANANA, PRODUCTS, with_settings
from testkit.sales import sell


def test_one_command_sets_up_and_one_joins_and_no_password_shows(greengrocer, postgres, make_store):
    url, said, store = (
        postgres.new_url(),
        [],
        make_store(edit=with_settings(store={"currency": "CHF", "price_step": 0.05})),
    )

    def run(*arguments, folder=greengrocer.store, fails=False):
        done = greengrocer(*arguments, "--store", folder)
        said.append(done.stdout + done.stderr)
        assert bool(done.returncode) == fails, done.stderr
        return said[-1]

    assert "is ready" in run("hub", "init", url)
    sell(store, BANANA, None)
    assert "Sent 2 ledger entries" in run(
        "hub", "join", url, "--name", "Till side", "--branch", "Harbour", folder=store.folder
    )
    assert "--branch" in run("hub", "join", url, "--name", "Second", fails=True)
    run("hub", "join", url, "--name", "Desk", "--office")
    assert "no branch" in run("catalog", "price", "Apples", "1,50", "--branch", "Harbor", fails=True)
    assert "3.99 -> 1.50/kg in Harbour" in run("catalog", "price", "Apples", "1,50", "--branch", "harbour")
    store.settings = load_settings(store.folder / "settings.toml")
    store.read_identity()
    sync(store)
    assert price_of(store, APPLE) == "1.50"
    (report,) = greengrocer.json("sales", "report", "--scale", "harbour")
    assert (report["total"], report["currency"], report["scales"][0]["scale"]) == ("2.66", "CHF", "Till side")
    assert [each["name"] for each in greengrocer.json("hub", "status")] == ["Desk", "Till side"]

    assert "password authentication failed" in run("hub", "init", url.replace("secret", "secret2"), fails=True)
    own = connection_options(store.settings.hub.url)["password"]
    everything = "".join(said) + postgres.log.read_text() + repr(store.settings)
    assert own not in everything and "secret" not in everything + (store.folder / "settings.toml").read_text()
    assert (store.folder / "settings.toml").stat().st_mode & 0o077 == 0


def test_beyond_this_machine_tls_is_the_default(chain, postgres):
    for host, is_far in (
        ("hub.example", True),
        ("10.0.0.5", True),
        ("localhost", False),
        ("[::1]", False),
        ("localhost/x?host=far&", True),
    ):
        assert (
            connection_options(f"postgresql://a:b@{host}{'/x' * ('?' not in host)}").get("sslmode") == "require"
        ) is is_far
    assert connection_options("postgresql://a:b@far/x?sslmode=verify-full")["sslmode"] == "verify-full"
    demands = {name: value for name, value in connection_options("postgresql://far/x").items() if value == "require"}
    with closing(Hub(chain.url, **demands)) as hub, hub.read() as connection:
        assert (len(demands), connection.connection.pgconn.ssl_in_use) == (2, True)
        assert connection_options(chain.url)["password"] == PASSWORD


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
    assert check_hub_url(" postgres://me:p@ss@hub/x ") == "postgres://me:p@ss@hub/x"


def test_init_can_be_run_again_and_leaves_other_databases_alone(chain, postgres):
    scale = chain.add("One", products=PRODUCTS)
    sell(scale, BANANA, None)
    set_up_hub(chain.url, recounts=True)
    assert sync(scale).entries_sent == 2
    with chain.connect() as owner:
        owner.execute("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(UserError, match="newer"):
            set_up_hub(chain.url)
        owner.execute("DROP TABLE senders CASCADE")
        with pytest.raises(UserError, match="another program's tables"):
            set_up_hub(chain.url)


def test_the_first_sync_after_joining_does_not_wait_for_a_kiosk(chain, make_store, monkeypatch):
    store = make_store()
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    result = CliRunner().invoke(app, ["hub", "join", chain.url, "--name", "One", "--store", str(store.folder)])
    assert "14 changes" in result.stdout
    assert pauses == []

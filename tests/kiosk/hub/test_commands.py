"""The commands with which an owner sets up a hub and joins its first members."""

import pytest

from kiosk.errors import UserError
from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import connection_options
from kiosk.settings.file import load_settings
from testkit.hub import price_of, sync
from testkit.products import APPLE, BANANA, with_settings
from testkit.sales import sell


def test_one_command_sets_up_and_one_joins_and_no_password_shows(greengrocer, postgres, make_store):
    url = postgres.new_url()
    scale = make_store(edit=with_settings(store={"currency": "CHF", "price_step": 0.05}))
    outputs = []

    def run(*arguments, folder=greengrocer.store, fails=False):
        result = greengrocer(*arguments, "--store", folder)
        outputs.append(result.stdout + result.stderr)
        assert bool(result.returncode) == fails, result.stderr
        return outputs[-1]

    assert "is ready" in run("hub", "init", url)
    assert "password authentication failed" in run("hub", "init", url.replace("secret", "secret2"), fails=True)

    # A scale joins with its store, and an office from an empty folder.
    sell(scale, BANANA, None)
    joined = run("hub", "join", url, "--name", "Till side", "--branch", "Harbour", folder=scale.folder)
    assert "Sent 2 ledger entries" in joined
    assert "--branch" in run("hub", "join", url, "--name", "Second", fails=True)
    run("hub", "join", url, "--name", "Desk", "--office")
    assert [member["name"] for member in greengrocer.json("hub", "status")] == ["Desk", "Till side"]

    # The office sets the branch's price, and sees its sales.
    assert "no branch" in run("catalog", "price", "Apples", "1,50", "--branch", "Harbor", fails=True)
    assert "3.99 -> 1.50/kg in Harbour" in run("catalog", "price", "Apples", "1,50", "--branch", "harbour")
    scale.settings = load_settings(scale.paths.settings)
    scale.read_identity()
    sync(scale)
    assert price_of(scale, APPLE) == "1.50"
    (report,) = greengrocer.json("sales", "report", "--scale", "harbour")
    assert (report["total"], report["currency"], report["scales"][0]["scale"]) == ("2.66", "CHF", "Till side")

    shown = "".join(outputs) + postgres.log.read_text() + repr(scale.settings)
    assert connection_options(scale.settings.hub.url)["password"] not in shown
    assert "secret" not in shown + scale.paths.settings.read_text()
    assert scale.paths.settings.stat().st_mode & 0o077 == 0


def test_init_can_be_run_again_and_leaves_other_databases_alone(chain, scale):
    sell(scale, BANANA, None)
    set_up_hub(chain.url, recount=True)
    assert sync(scale).entries_sent == 2
    with chain.connect() as owner:
        owner.execute("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(UserError, match="newer"):
            set_up_hub(chain.url)
        owner.execute("DROP TABLE senders CASCADE")
        with pytest.raises(UserError, match="another program's tables"):
            set_up_hub(chain.url)

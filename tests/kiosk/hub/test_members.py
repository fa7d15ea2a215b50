"""Members' alerts and faults reach the office, and their clocks are compared."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from psycopg.types.json import Json

from kiosk.hub.connection import Hub
from kiosk.hub.members import HubMonitor, describe_member
from kiosk.hub.sync import HubSync
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts
from testkit.hub import edit, price_of, sync
from testkit.pc_clock import simulated_pc_clock
from testkit.products import APPLE, BANANA


def test_calls_and_faults_reach_the_office_and_its_answer_the_scale(chain, pair):
    scale, other_branch = pair
    office = chain.office("High Street")
    for store in pair:
        raise_alert(store, AlertKind.CALL, "")
    sync(other_branch)
    with closing(Hub(scale.hub_url)) as scale_hub, closing(Hub(office.hub_url)) as office_hub:
        HubSync(scale, scale_hub, lambda: ["PAPER_OUT"]).step()
        monitor = HubMonitor(office, office_hub)
        members = {member.name: member for member in monitor.refresh()}
        assert members["One"].faults == ["PAPER_OUT"]
        assert not members["One"].is_offline
        assert len(members["Two"].alerts) == 1
        (call,) = monitor.alerts()
        assert (call.scale, call.kind) == ("One", AlertKind.CALL)
        monitor.close_alert(call, "Kim")
    sync(scale)
    assert read_open_alerts(scale) == []


def test_status_shows_whatever_an_older_hub_stored(chain, greengrocer):
    scale = chain.add("One")
    with chain.connect() as owner:
        owner.execute("ALTER TABLE alerts DISABLE TRIGGER USER; ALTER TABLE scales DISABLE TRIGGER USER")
        owner.execute("UPDATE scales SET synced = '-infinity', faults = %s", [Json([1, ["PAPER_OUT"], {}])])
        insert = "INSERT INTO alerts (id, scale, time, kind, detail) VALUES ('x', %s, 'infinity', 'flood', 'Wet.')"
        owner.execute(insert, [scale.scale_id])
    with closing(Hub(scale.hub_url)) as hub:
        (member,) = HubMonitor(scale, hub).refresh()
    assert "flood: Wet." in " ".join(describe_member(member, in_detail=True))
    (status,) = greengrocer.json("hub", "status", "--store", scale.folder)
    assert (status["faults"], status["alerts"][0]["subject"]) == (["paper_out"], "flood")


@pytest.mark.parametrize("years", [-5, 5])
def test_a_store_whose_time_is_years_off_takes_the_hubs_and_moves_its_scheduled_prices(chain, scale, years):
    wrong = chain.add("Wrong")
    wrong.clock.set(datetime.now(UTC) + timedelta(days=365 * years))
    edit(wrong, APPLE, wrong.now() + timedelta(hours=5), price="7.00")
    edit(wrong, APPLE, price="4.00")
    edit(scale, BANANA, scale.now() + timedelta(hours=5), price="8.00")
    sync(scale, wrong, scale)
    for store in scale, wrong:
        later = store.now() + timedelta(hours=6)
        assert (price_of(store, APPLE), price_of(store, BANANA)) == ("4.00", "5.32")
        assert (price_of(store, APPLE, later), price_of(store, BANANA, later)) == ("7.00", "8.00")


def test_a_time_that_the_hub_has_set_needs_no_staff_after_a_restart(chain, scale):
    with simulated_pc_clock(datetime.now(UTC) - timedelta(hours=1), tick=True) as pc:
        scale.clock.set(datetime.now(UTC) + timedelta(hours=1))  # as an earlier sync did
        pc.restart(timedelta())
        restarted = chain.open(scale.folder)
        assert restarted.clock.read().is_hour_unknown
        sync(restarted)
        state = restarted.clock.read()
    assert (state.status, state.is_hour_unknown) == ("set", False)


def test_the_hub_confirms_the_date_after_a_long_gap(chain, scale):
    with simulated_pc_clock(datetime.now(UTC) - timedelta(days=10), tick=True) as pc:
        scale.clock.set(None)
        pc.restart(timedelta(days=10))
        restarted = chain.open(scale.folder)
        assert restarted.clock.read().unconfirmed_gap
        sync(restarted)
        state = restarted.clock.read()
    assert (state.status, state.unconfirmed_gap) == ("ok", timedelta())


def test_a_hubs_clock_that_no_other_machine_confirms_changes_no_stores_time(chain, scale):
    chain.add("Two")
    with chain.connect() as owner:
        owner.execute("UPDATE scales SET synced = synced - interval '3 days'")  # as if the hub's clock had jumped
    with time_machine.travel(datetime.now(UTC) - timedelta(days=3)):
        scale.clock.set(None)
        sync(scale)
        assert abs(scale.now() - datetime.now(UTC)) < timedelta(minutes=1)

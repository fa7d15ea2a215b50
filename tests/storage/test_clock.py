import os
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest
import time_machine
from typer.testing import CliRunner

from kiosk.cli.main import app
from kiosk.doctor.machine import check_clock
from kiosk.errors import UserError
from kiosk.office.clock import set_time
from kiosk.office.products import ProductDesk
from kiosk.selling.markdowns import Markdown
from kiosk.storage import clock
from kiosk.storage.backup import write_backup
from kiosk.storage.catalog import selling_product
from kiosk.storage.markdowns import edit_markdowns
from kiosk.storage.restoring import restore
from kiosk.storage.store import Store
from tests.helpers import BANANA, sell, setting

START = datetime(2031, 3, 3, 8, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture
def pc(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "SYNC_MARKER", tmp_path / "synchronized")
    with time_machine.travel(START, tick=False) as pc:
        yield pc


@pytest.fixture
def store(pc, make_store):
    return make_store(edit=setting(store={"time_zone": "UTC"}))


def after_restart(store):
    """Return the time, the clock's status and the bananas' price, as another process finds them."""
    with closing(Store(store.folder)) as other:
        state = other.clock.read()
        return state.time, state.status, str(selling_product(other, BANANA.code, state.time).price)


def test_a_price_that_has_begun_stays_and_one_typed_meanwhile_is_kept(store, pc):
    desk = ProductDesk(store, lambda: "Kim")
    desk.change(BANANA.code, START + timedelta(seconds=5), price=Decimal("7.00"))
    pc.shift(10)
    began = after_restart(store)[0]
    pc.shift(-2000 * DAY)
    assert after_restart(store) == (began, "wrong", "7.00")
    assert check_clock(store).verdict == "failed"
    pc.shift(HOUR)
    desk.change(BANANA.code, price=Decimal("6.00"))
    assert after_restart(store) == (began + HOUR, "wrong", "6.00")
    pc.shift(2000 * DAY)
    assert after_restart(store) == (began + HOUR, "ok", "6.00")


def test_a_week_with_the_year_one_ahead_begins_no_price_early_and_leaves_no_trace(store, pc):
    ProductDesk(store, lambda: "Kim").change(BANANA.code, START + 30 * DAY, price=Decimal("7.00"))
    pc.shift(365 * DAY)
    for day in range(7):
        assert after_restart(store) == (START + day * DAY, "wrong", "5.32")
        pc.shift(DAY)
    pc.shift(-365 * DAY)
    assert after_restart(store) == (START + 7 * DAY, "ok", "5.32")


def test_holidays_and_a_small_step_back_are_no_fault(store, pc):
    pc.shift(60 * DAY)
    assert after_restart(store)[:2] == (START + 60 * DAY, "ok")
    pc.shift(-30)
    assert after_restart(store)[:2] == (START + 60 * DAY, "ok")


@pytest.mark.parametrize("damage", [None, b"", b"\xff" * 60, "a digit"])
def test_without_its_file_the_time_is_still_not_before_the_last_sale(store, pc, damage):
    sell(store, BANANA, None, minutes_ago=0)
    file = store.folder / clock.CLOCK_FILE
    if damage is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes().replace(b"2031", b"2931") if damage == "a digit" else damage)
    pc.shift(-2000 * DAY)
    assert after_restart(store)[:2] == (START, "wrong")


def test_the_time_that_staff_set_runs_on_in_every_process_until_the_pc_jumps_again(store, pc):
    pc.shift(-2000 * DAY)
    with closing(Store(store.folder)) as office:
        set_time(office, START + DAY, "Kim")
    pc.shift(DAY)
    assert store.now() == START + 2 * DAY
    assert after_restart(store)[:2] == (START + 2 * DAY, "set")
    pc.shift(-DAY)
    assert after_restart(store)[:2] == (START + 2 * DAY, "wrong")


def test_a_clock_that_was_a_day_ahead_is_believed_once_staff_say_so(store, pc):
    pc.shift(DAY)
    sell(store, BANANA, None, minutes_ago=0)
    pc.shift(-DAY)
    assert after_restart(store)[:2] == (START + DAY, "wrong")
    command = ["clock", "--set", "pc", "--store", str(store.folder)]
    assert "--force" in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, [*command, "--force"]).stdout == "The store's time is 2031-03-03 08:00.\n"
    assert after_restart(store)[:2] == (START, "ok")


def test_a_slow_clock_that_may_have_been_corrected_overnight_is_asked_about(store, pc):
    set_time(store, START + HOUR, "Kim")
    pc.shift(10 * HOUR)
    assert after_restart(store)[1] == "wrong"


@pytest.mark.parametrize("jump", [-DAY, 400 * DAY])
def test_a_time_server_is_believed(store, pc, jump):
    pc.shift(jump)
    clock.SYNC_MARKER.touch()
    os.utime(clock.SYNC_MARKER, ((START + jump).timestamp(),) * 2)
    assert after_restart(store)[:2] == (START + jump, "ok")
    with pytest.raises(UserError, match="time server"):
        set_time(store, START, "Kim")


@pytest.mark.parametrize("error", [8 * HOUR, -HOUR])
@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_time_that_staff_set_is_asked_about_after_a_night_until_they_answer(store, pc, error, is_corrected):
    set_time(store, START - error, "Kim")
    pc.shift(13 * HOUR - error if is_corrected else 13 * HOUR)
    for _ in range(3):
        assert after_restart(store)[1] == "wrong"
        assert after_restart(store)[1] == "wrong"
        pc.shift(DAY)
    set_time(store, None, "Kim")
    assert after_restart(store)[1] == "ok"


def test_a_time_that_staff_set_holds_while_the_pc_stays_on(store, pc, monkeypatch):
    monkeypatch.setattr(clock, "_uptime", lambda: clock.system_time() - START)
    set_time(store, START - 8 * HOUR, "Kim")
    pc.shift(13 * HOUR)
    assert after_restart(store)[:2] == (START + 5 * HOUR, "set")


def test_a_mistyped_year_is_not_taken(store):
    def set_to(*words):
        return CliRunner().invoke(app, ["clock", "--store", str(store.folder), "--set", *words])

    assert "--force" in str(set_to("2032-03-03 08:00").exception)
    for typed in "9999-12-31 23:59", "0001-01-01 00:00":
        assert "cannot be right" in str(set_to(typed).exception)
        assert "cannot be right" in str(set_to(typed, "--force").exception)
    assert store.now() == START
    assert set_to("2031-03-03 20:00").exit_code == 0
    assert set_to("2032-03-03 08:00", "--force").exit_code == 0
    assert store.now().year == 2032


def test_a_jump_of_months_under_a_running_kiosk_begins_no_price(store, pc):
    ProductDesk(store, lambda: "Kim").change(BANANA.code, START + 30 * DAY, price=Decimal("7.00"))
    pc.shift(87 * DAY)
    assert store.now() == START
    pc.shift(DAY)
    assert after_restart(store) == (START + DAY, "wrong", "5.32")
    pc.shift(-87 * DAY)
    assert after_restart(store) == (START + DAY, "ok", "5.32")


@pytest.mark.parametrize("has_sale", [False, True])
def test_a_backup_on_a_pc_that_is_a_year_ahead_is_asked_about_once(store, pc, tmp_path, has_sale):
    if has_sale:
        sell(store, BANANA, None, minutes_ago=0)
    write_backup(store, tmp_path / "store.zip")
    pc.shift(365 * DAY)
    restore(tmp_path / "store.zip", tmp_path / "restored")
    with closing(Store(tmp_path / "restored")) as restored:
        assert after_restart(restored)[:2] == (START, "wrong")
        set_time(restored, None, "Kim")
        assert after_restart(restored)[:2] == (START + 365 * DAY, "ok")


def test_no_markdown_holds_by_a_count_that_has_missed_the_night(store, pc):
    edit_markdowns(store, "Kim", [Markdown("morning", time(7), time(9), None, BANANA.code, percent=50)])
    pc.shift(-2000 * DAY)
    store.now()  # it sees the jump, so its count is right
    assert after_restart(store) == (START, "wrong", "2.66")
    pc.shift(-HOUR)  # as a PC without a battery starts again
    assert after_restart(store) == (START, "wrong", "5.32")
    assert after_restart(store) == (START, "wrong", "5.32")
    set_time(store, START, "Kim")
    assert after_restart(store) == (START, "set", "2.66")


def test_a_slow_clock_is_not_believed_after_a_pause_as_long_as_its_error(store, pc, monkeypatch):
    monkeypatch.setattr(clock, "_uptime", lambda: clock.system_time() - START)
    set_time(store, START + HOUR, "Kim")
    pc.shift(HOUR)
    assert after_restart(store)[:2] == (START + 2 * HOUR, "set")
    pc.shift(HOUR)
    monkeypatch.setattr(clock, "_uptime", lambda: clock.system_time() - START - HOUR)  # it was corrected, by a step
    assert after_restart(store)[:2] == (START + 2 * HOUR, "ok")

"""The store's time, when the PC's clock steps, is wrong after a restart, or is overruled by staff."""

from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from time import monotonic, sleep
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from kiosk.backup.archive import write_backup
from kiosk.backup.restore import restore_backup
from kiosk.cli.main import app
from kiosk.errors import UserError
from kiosk.reports.alert_text import alert_title
from kiosk.runtime.monitors import start_clock_monitor
from kiosk.runtime.supervisor import Supervisor
from kiosk.selling.markdowns import Markdown
from kiosk.selling.units import Per
from kiosk.setup.clock import set_time
from kiosk.setup.doctor import check_clock
from kiosk.staff.products import change_product
from kiosk.storage import clock
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import catalog_fingerprint, edit_markdowns, read_selling_product, read_selling_products
from kiosk.storage.clock import is_time_server_synced
from kiosk.storage.sale_photos import expire_sale_photos, save_sale_photo
from kiosk.storage.store import Store
from testkit.pc_clock import simulated_pc_clock
from testkit.products import APPLE, BANANA, with_settings
from testkit.sales import sell

START = datetime(2031, 3, 3, 8, tzinfo=UTC)
SECOND = timedelta(seconds=1)
MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


@pytest.fixture
def pc():
    with simulated_pc_clock(START) as pc:
        yield pc


@pytest.fixture
def store(pc, make_store):
    return make_store(edit=with_settings(store={"time_zone": "UTC"}))


def in_new_process(store):
    """Return the time, the clock's status and the bananas' price, as another process finds them."""
    with closing(Store(store.folder)) as other:
        state = other.clock.read()
        return state.time, state.status, str(read_selling_product(other, BANANA.code, state.time).price)


def time_and_status(store):
    moment, status, _price = in_new_process(store)
    return moment, status


def status_of(store):
    _moment, status = time_and_status(store)
    return status


def test_a_price_that_has_begun_stays_and_one_typed_meanwhile_is_kept(store, pc):
    change_product(store, BANANA.code, "Kim", START + timedelta(seconds=5), price=Decimal("7.00"))
    pc.wait(10 * SECOND)
    began, _status = time_and_status(store)
    pc.step(-2000 * DAY)
    assert in_new_process(store) == (began, "wrong", "7.00")
    assert check_clock(store).verdict == "failed"
    pc.wait(HOUR)
    change_product(store, BANANA.code, "Kim", price=Decimal("6.00"))
    assert in_new_process(store) == (began + HOUR, "wrong", "6.00")
    pc.step(2000 * DAY)
    assert in_new_process(store) == (began + HOUR, "ok", "6.00")


def test_a_week_with_the_year_one_ahead_begins_no_price_early_and_leaves_no_trace(store, pc):
    change_product(store, BANANA.code, "Kim", START + 30 * DAY, price=Decimal("7.00"))
    pc.step(365 * DAY)
    for day in range(7):
        assert in_new_process(store) == (START + day * DAY, "wrong", "5.32")
        pc.wait(DAY)
    pc.step(-365 * DAY)
    assert in_new_process(store) == (START + 7 * DAY, "ok", "5.32")


def test_holidays_and_a_small_step_back_are_no_fault(store, pc):
    pc.restart(60 * DAY)
    assert time_and_status(store) == (START + 60 * DAY, "ok")
    pc.step(-30 * SECOND)
    assert time_and_status(store) == (START + 60 * DAY, "ok")


@pytest.mark.parametrize("damage", [None, b"", b"\xff" * 60, "a digit"])
def test_without_its_file_the_time_is_still_not_before_the_last_sale(store, pc, damage):
    sell(store, BANANA, None, minutes_ago=0)
    file = store.paths.clock_state
    if damage is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes().replace(b"2031", b"2931") if damage == "a digit" else damage)
    pc.step(-2000 * DAY)
    assert time_and_status(store) == (START, "wrong")


def test_the_time_that_staff_set_runs_on_in_every_process_until_the_pc_jumps_again(store, pc):
    pc.step(-2000 * DAY)
    with closing(Store(store.folder)) as office:
        set_time(office, START + DAY, "Kim")
    pc.wait(DAY)
    assert store.now() == START + 2 * DAY
    assert time_and_status(store) == (START + 2 * DAY, "set")
    pc.step(-DAY)
    assert time_and_status(store) == (START + 2 * DAY, "wrong")


def test_a_clock_that_was_a_day_ahead_is_believed_once_staff_say_so(store, pc):
    pc.wait(DAY)
    sell(store, BANANA, None, minutes_ago=0)
    pc.step(-DAY)
    assert time_and_status(store) == (START + DAY, "wrong")
    command = ["clock", "--set", "pc", "--store", str(store.folder)]
    assert "--force" in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, [*command, "--force"]).stdout == "The store's time is 2031-03-03 08:00.\n"
    assert time_and_status(store) == (START, "ok")


def test_a_slow_clock_that_may_have_been_corrected_overnight_is_asked_about(store, pc):
    set_time(store, START + HOUR, "Kim")
    pc.restart(10 * HOUR)
    assert status_of(store) == "wrong"


@pytest.mark.parametrize("jump", [-DAY, 400 * DAY])
def test_a_time_server_is_believed(store, pc, jump):
    pc.step(jump)
    pc.is_synced = True
    assert time_and_status(store) == (START + jump, "ok")
    with pytest.raises(UserError, match="time server"):
        set_time(store, START, "Kim")


@pytest.mark.parametrize("error", [8 * HOUR, -HOUR])
@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_time_that_staff_set_is_asked_about_after_a_night_until_they_answer(store, pc, error, is_corrected):
    set_time(store, START - error, "Kim")
    pc.restart(13 * HOUR - error if is_corrected else 13 * HOUR)
    for _ in range(3):
        assert status_of(store) == "wrong"
        assert status_of(store) == "wrong"
        pc.wait(DAY)
    set_time(store, None, "Kim")
    assert status_of(store) == "ok"


def test_a_time_that_staff_set_holds_while_the_pc_stays_on(store, pc):
    set_time(store, START - 8 * HOUR, "Kim")
    pc.wait(13 * HOUR)
    assert time_and_status(store) == (START + 5 * HOUR, "set")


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
    change_product(store, BANANA.code, "Kim", START + 30 * DAY, price=Decimal("7.00"))
    pc.step(87 * DAY)
    assert store.now() == START
    pc.wait(DAY)
    assert in_new_process(store) == (START + DAY, "wrong", "5.32")
    pc.step(-87 * DAY)
    assert in_new_process(store) == (START + DAY, "ok", "5.32")


@pytest.mark.parametrize("has_sale", [False, True])
def test_a_backup_on_a_pc_that_is_a_year_ahead_is_asked_about_once(store, pc, tmp_path, has_sale):
    if has_sale:
        sell(store, BANANA, None, minutes_ago=0)
    write_backup(store, tmp_path / "store.zip")
    pc.step(365 * DAY)
    restore_backup(tmp_path / "store.zip", tmp_path / "restored")
    with closing(Store(tmp_path / "restored")) as restored:
        assert time_and_status(restored) == (START, "wrong")
        set_time(restored, None, "Kim")
        assert time_and_status(restored) == (START + 365 * DAY, "ok")


def test_no_markdown_holds_by_a_count_that_has_missed_the_night(store, pc):
    edit_markdowns(store, "Kim", [Markdown("morning", time(7), time(9), None, BANANA.code, percent=50)])
    pc.step(-2000 * DAY)
    store.now()  # it sees the jump, so its count is right
    assert in_new_process(store) == (START, "wrong", "2.66")
    pc.restart(-HOUR)  # as a PC without a battery starts again
    assert in_new_process(store) == (START, "wrong", "5.32")
    assert in_new_process(store) == (START, "wrong", "5.32")
    set_time(store, START, "Kim")
    assert in_new_process(store) == (START, "set", "2.66")


def test_a_slow_clock_is_not_believed_after_a_pause_as_long_as_its_error(store, pc):
    set_time(store, START + HOUR, "Kim")
    pc.wait(HOUR)
    assert time_and_status(store) == (START + 2 * HOUR, "set")
    pc.step(HOUR)  # it was corrected
    assert time_and_status(store) == (START + 2 * HOUR, "ok")


@pytest.mark.parametrize("step", [10 * MINUTE, 8 * HOUR, 40 * DAY])
def test_a_step_forward_under_a_running_kiosk_is_not_believed_and_can_be_undone(store, pc, step):
    change_product(store, BANANA.code, "Kim", START + step, price=Decimal("7.00"))
    pc.wait(MINUTE)
    pc.step(step)
    assert store.now() == START + MINUTE
    pc.wait(MINUTE)
    assert in_new_process(store) == (START + 2 * MINUTE, "wrong", "5.32")
    pc.step(-step)
    assert (store.now(), store.clock.read().status) == (START + 2 * MINUTE, "ok")


def test_a_correction_of_drift_is_believed(store, pc):
    pc.step(4 * MINUTE)
    assert (store.now(), store.clock.read().status) == (START + 4 * MINUTE, "ok")


def test_a_running_kiosk_overrules_a_command_that_saw_the_step_first(store, pc):
    pc.step(10 * DAY)
    in_new_process(store)
    assert store.now() == START
    assert time_and_status(store) == (START, "wrong")


def test_a_running_kiosk_takes_a_step_that_staff_confirm_in_another_process(store, pc):
    pc.step(10 * DAY)
    with closing(Store(store.folder)) as office:
        set_time(office, None, "Kim")
    assert (store.now(), store.clock.read().status) == (START + 10 * DAY, "ok")


@pytest.mark.parametrize("at_boot", [timedelta(), -20_000 * DAY])
def test_a_pc_without_a_battery_follows_its_time_server_after_the_start(store, pc, at_boot):
    pc.restart(at_boot)
    with closing(Store(store.folder)) as kiosk:
        assert kiosk.now() == START
        pc.step_to(START + 12 * HOUR)
        kiosk.now()  # the kernel may hear of the server a moment after the step
        pc.is_synced = True
        state = kiosk.clock.read()
    assert (state.time, state.status, state.is_hour_unknown) == (START + 12 * HOUR, "ok", False)


@pytest.mark.parametrize(("is_synced", "status"), [(False, "wrong"), (True, "ok")])
def test_a_board_without_a_clock_chip_asks_for_the_time_unless_it_has_a_time_server(store, pc, is_synced, status):
    pc.stops_when_off = True
    assert store.clock.read().status == "ok"
    pc.restart(timedelta(minutes=1))  # all that its clock shows of the night
    pc.is_synced = is_synced
    with closing(Store(store.folder)) as kiosk:
        pc.wait(HOUR)
        state = kiosk.clock.read()
        assert (state.status, state.is_hour_unknown) == (status, not is_synced)


@pytest.mark.parametrize(
    ("kernel_time", "max_error", "is_synced"),
    [(START, 50_000, True), (START, 16_000_000, False), (START - DAY, 50_000, False)],
)
def test_the_kernels_error_bound_tells_of_a_time_server(pc, monkeypatch, kernel_time, max_error, is_synced):
    monkeypatch.setattr(clock, "_read_kernel_time", lambda: (kernel_time.timestamp(), max_error))
    assert is_time_server_synced() is is_synced


def test_a_false_gap_of_weeks_is_given_up_when_the_clock_comes_back_before_any_sale(store, pc):
    change_product(store, BANANA.code, "Kim", START + 9 * DAY, price=Decimal("7.00"))
    pc.restart(30 * DAY)
    assert in_new_process(store) == (START + 30 * DAY, "ok", "5.32")
    pc.step(-29 * DAY)
    assert in_new_process(store) == (START + DAY, "ok", "5.32")
    assert not store.clock.read().unconfirmed_gap


@pytest.mark.parametrize(("step", "has_sale"), [(-29 * DAY, True), (-8 * HOUR, False), (-31 * DAY, False)])
def test_any_other_step_back_after_a_gap_is_asked_about(store, pc, step, has_sale):
    pc.restart(30 * DAY)
    with closing(Store(store.folder)) as kiosk:
        kiosk.now()
        if has_sale:
            sell(kiosk, BANANA, None, minutes_ago=0)
        pc.step(step)
        assert (kiosk.now(), kiosk.clock.read().status) == (START + 30 * DAY, "wrong")


@pytest.mark.parametrize("night_hours", [5, 7, 8, 9])
def test_a_fast_clock_that_is_corrected_overnight_never_leaves_the_store_behind_silently(store, pc, night_hours):
    set_time(store, START - 8 * HOUR, "Kim")
    pc.restart((night_hours - 8) * HOUR)
    moment, status = time_and_status(store)
    assert moment == clock.system_time() or status == "wrong"


def test_a_restart_is_noticed_even_if_the_pc_seems_to_have_booted_at_the_same_time(store, pc):
    pc.restart(timedelta())
    with closing(Store(store.folder)) as kiosk:
        set_time(kiosk, START - 8 * HOUR, "Kim")
    pc.restart(timedelta())  # eight hours off, and corrected by as much
    assert status_of(store) == "wrong"


@pytest.mark.parametrize("at_boot", [timedelta(), 5 * MINUTE])
def test_a_pc_that_resumes_its_clock_where_it_stopped_does_not_lose_a_night_silently(store, pc, at_boot):
    """A PC without a battery saves its clock when it shuts down, and starts from there."""
    edit_markdowns(store, "Kim", [Markdown("evening", time(19), time(22), None, BANANA.code, percent=50)])
    set_time(store, START + 12 * HOUR, "Kim")
    assert in_new_process(store) == (START + 12 * HOUR, "set", "2.66")
    pc.restart(at_boot)
    assert in_new_process(store) == (START + 12 * HOUR + at_boot, "wrong", "5.32")


def test_a_suspended_pc_wakes_to_the_prices_of_the_day(store, pc):
    change_product(store, BANANA.code, "Kim", START + DAY, price=Decimal("7.00"))
    pc.wait(10 * DAY)  # Linux counts a suspend as uptime
    assert store.now() == START + 10 * DAY
    assert in_new_process(store) == (START + 10 * DAY, "ok", "7.00")


@pytest.mark.parametrize("pause", [10 * MINUTE, 12 * HOUR, 3 * DAY])
def test_a_paused_virtual_machine_wakes_to_the_prices_of_the_day(store, pc, pause):
    pc.can_pause = True
    change_product(store, BANANA.code, "Kim", START + 9 * MINUTE, price=Decimal("7.00"))
    pc.step(pause)  # its uptime stood still, and its host sets its clock
    assert store.now() == START + pause
    assert in_new_process(store) == (START + pause, "ok", "7.00")


@pytest.mark.parametrize("step", [-HOUR, 30 * DAY])
def test_a_virtual_machine_believes_no_other_step(store, pc, step):
    pc.can_pause = True
    store.now()
    pc.step(step)
    assert (store.now(), store.clock.read().status) == (START, "wrong")
    pc.step(-step)
    assert (store.now(), store.clock.read().status) == (START, "ok")


def test_a_command_in_a_container_with_its_own_uptime_does_not_move_the_time(store, pc):
    store.now()
    with patch.multiple(clock, _uptime=lambda: SECOND, _boot_id=lambda: "container"):
        assert time_and_status(store) == (START, "ok")
    assert (store.now(), store.clock.read().status) == (START, "ok")


def leave_off(store, pc, gap):
    """Switch the PC off for as long as its clock then shows, and return the store as it opens afterwards."""
    store.clock.save()
    pc.restart(gap)
    return closing(Store(store.folder))


@pytest.mark.parametrize("confirmed_by", ["staff", "a time server"])
def test_after_a_long_gap_no_price_rises_and_no_photo_expires_until_the_date_is_confirmed(store, pc, confirmed_by):
    change_product(store, BANANA.code, "Kim", START + 9 * DAY, price=Decimal("7.00"))
    save_sale_photo(store, "a", store.today(), b"photo")

    def price_and_photos(kiosk):
        expire_sale_photos(kiosk, kiosk.today())
        (listed,) = (product for product in read_selling_products(kiosk) if product.code == BANANA.code)
        assert listed == read_selling_product(kiosk, BANANA.code, kiosk.now())
        return str(listed.price), len(kiosk.paths.find_sale_photos())

    with leave_off(store, pc, 100 * DAY) as kiosk:
        assert (kiosk.now(), price_and_photos(kiosk)) == (START + 100 * DAY, ("5.32", 1))
    with leave_off(kiosk, pc, 12 * HOUR) as kiosk:
        assert price_and_photos(kiosk) == ("5.32", 1)
        fingerprint = catalog_fingerprint(kiosk)
        if confirmed_by == "staff":
            set_time(kiosk, None, "Kim")
        else:
            pc.is_synced = True
        assert price_and_photos(kiosk) == ("7.00", 0)
        assert catalog_fingerprint(kiosk) != fingerprint


def test_after_a_long_gap_the_lowest_price_of_any_day_in_it_holds(store, pc):
    for day, price in (2, "3.00"), (4, "6.00"), (40, "1.00"):
        change_product(store, BANANA.code, "Kim", START + day * DAY, price=Decimal(price))
    change_product(store, APPLE.code, "Kim", START + DAY, price=Decimal("0.50"), per=Per.EACH)
    with leave_off(store, pc, 10 * DAY) as kiosk:
        assert in_new_process(kiosk)[2] == "3.00"
        assert not read_selling_product(kiosk, APPLE.code, kiosk.now()).is_offered
        change_product(kiosk, BANANA.code, "Kim", price=Decimal("8.00"))
        assert in_new_process(kiosk)[2] == "8.00"


def test_a_long_pause_of_a_virtual_machine_raises_no_price(store, pc):
    pc.can_pause = True
    change_product(store, BANANA.code, "Kim", START + DAY, price=Decimal("7.00"))
    pc.step(4 * DAY)
    assert store.now() == START + 4 * DAY
    assert in_new_process(store) == (START + 4 * DAY, "ok", "5.32")


def test_a_long_weekend_is_not_asked_about(store, pc):
    change_product(store, BANANA.code, "Kim", START + DAY, price=Decimal("7.00"))
    with leave_off(store, pc, 61 * HOUR) as kiosk:
        assert not kiosk.clock.read().unconfirmed_gap
        assert in_new_process(kiosk)[2] == "7.00"


def test_staff_are_asked_to_confirm_the_date_after_a_long_gap(store, pc):
    with leave_off(store, pc, 10 * DAY) as kiosk:
        supervisor = Supervisor(kiosk)
        start_clock_monitor(supervisor, kiosk)
        deadline = monotonic() + 20
        while not read_open_alerts(kiosk) and monotonic() < deadline:
            sleep(0.01)
        supervisor.stop()
        (alert,) = read_open_alerts(kiosk)
        assert alert_title(alert) == "Please confirm the date"
        assert "10 days" in alert.detail
        assert "--set pc" in check_clock(kiosk).advice
        assert "--set pc" in CliRunner().invoke(app, ["clock", "--store", str(store.folder)]).stdout
        set_time(kiosk, None, "Kim")
        assert read_open_alerts(kiosk) == []

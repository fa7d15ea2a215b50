"""Checks what is on the computer itself: the store's data, the model, the disk and the clock."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from kiosk.backup.nightly import NightlyBackups
from kiosk.catalog.sellable import describe_problems, find_sale_problem
from kiosk.errors import UserError
from kiosk.labels.fonts import find_missing_letters, load_font
from kiosk.messages import join_messages
from kiosk.reports.alert_text import alert_title
from kiosk.settings.file import SETTINGS_FILE
from kiosk.setup import device_checks as devices
from kiosk.setup.clock import MIN_YEAR, pc_time
from kiosk.setup.finding import Finding
from kiosk.storage.alerts import AlertKind, read_open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.clock import ClockStatus
from kiosk.storage.database import StorageError
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.pins import has_manager_pin
from kiosk.storage.store import Store
from models.errors import ModelError

LEAST_DISK, LOW_DISK = 100e6, 2e9  # bytes
SLOWEST_FRAME = 0.15


def check_pin(store: Store) -> Finding:
    if store.is_demo or has_manager_pin(store):
        return Finding.ok("A demo store needs none." if store.is_demo else "The manager's PIN is set.")
    return Finding.failed("No manager's PIN is set.", "Run `greengrocer pin`.")


def check_catalog(store: Store) -> Finding:
    products = [each for each in read_products(store) if each.on_sale]
    if not products:
        return Finding.failed("Nothing is on sale.", "Run `greengrocer catalog import FILE`.")
    if problems := describe_problems(store.settings, products, find_sale_problem):
        return Finding.failed(problems, "Mend the price list, or the settings.")
    return Finding.ok(f"{len(products):,} on sale, and each fits the label and its barcode.")


def check_font(store: Store) -> Finding:
    setting = store.settings.label.font
    name = load_font(setting, 20).getname()[0]
    if "zh" in store.settings.shopper_languages and find_missing_letters(setting, "菜"):
        advice = "Install fonts-noto-cjk, set label.font, or leave zh out of screen.languages."
        return Finding.failed(f"{name} has no Chinese.", advice)
    for each in read_products(store):
        printed = each.name + each.second_name + each.origin + each.note + each.piece
        if letters := each.on_sale and find_missing_letters(setting, printed):
            return Finding.warning(
                f"{each.code}: no font has the letters {letters[:9]}.", "Name one that does as label.font."
            )
    return Finding.ok(f"Labels are set in {name}.")


def check_model(store: Store) -> Finding:
    import numpy as np

    from kiosk.recognition.live_model import live_version
    from models.backbone import Backbone, has_nvidia_driver

    backbone, picture, times = Backbone(live_version(store)), np.zeros((224, 224, 3), np.uint8), []
    for _ in range(3):
        start = time.perf_counter()
        backbone.embed(picture)
        times.append(time.perf_counter() - start)
    provider = "CUDAExecutionProvider" if backbone.runs_on == "CUDA" else "CPUExecutionProvider"
    detail = f"{backbone.version.name} runs on {backbone.runs_on}, by {provider}, in {1000 * min(times):.0f} ms."
    if (chosen := read_model_choices(store)) and chosen[0] != backbone.version.name:
        advice = "Import it again, or choose another with `greengrocer model use`."
        return Finding.warning(f"The model {chosen[0]} is damaged or missing. {detail}", advice)
    if backbone.runs_on != "CUDA" and has_nvidia_driver():
        return Finding.warning(detail, "There is an NVIDIA card. Install the cuda extra to use it.")
    return (
        Finding.warning(detail, "Suggestions will come late. Close other programs.")
        if min(times) > SLOWEST_FRAME
        else Finding.ok(detail)
    )


def check_database(store: Store) -> Finding:
    if damage := store.database.find_damage():
        return Finding.failed(f"It is damaged: {damage}", "Keep this file, and `greengrocer restore` the last backup.")
    return Finding.ok(f"{store.database.path} is sound, and can be written.")


def check_files(store: Store) -> Finding:
    from kiosk.recognition.damaged_files import find_damaged_files

    if damage := [message for message in find_damaged_files(store).values() if message]:
        return Finding.warning("\n".join(damage), "Selling goes on without them.")
    return Finding.ok("The photos, pictures and trained models can be read.")


def check_disk(store: Store) -> Finding:
    tempfile.TemporaryFile(dir=store.folder).close()
    free = shutil.disk_usage(store.folder).free
    detail, advice = (
        f"{free / 1e9:.1f} GB are free.",
        "Make room. On a full disk sale photos go first, and then selling stops.",
    )
    return (
        Finding.failed(detail, advice)
        if free < LEAST_DISK
        else Finding.warning(detail, advice)
        if free < LOW_DISK
        else Finding.ok(detail)
    )


def check_clock(store: Store) -> Finding:
    state, zone = store.clock.read(), store.settings.store.time_zone
    detail = f"It is {store.local(state.time):%Y-%m-%d %H:%M} in {zone}"
    advice = "Run `sudo timedatectl set-ntp true`; without a network, set it by hand and check the PC's battery."
    if state.time.year < MIN_YEAR:
        return Finding.failed(f"{detail}, which is before this program was written.", advice)
    differing = f"{detail} by the store's own count, but the PC's clock says {pc_time(store):%Y-%m-%d %H:%M}."
    if state.status is ClockStatus.WRONG:
        return Finding.failed(differing, f"{advice} `greengrocer clock --set` tells the store which time is right.")
    if state.status is ClockStatus.SET:
        return Finding.warning(differing, advice)
    with suppress(OSError, subprocess.TimeoutExpired):
        asked = ["timedatectl", "show", "--value", "--property=NTPSynchronized"]
        if subprocess.run(asked, capture_output=True, timeout=3).stdout.strip() == b"no":
            return Finding.warning(f"{detail}, but nothing keeps the clock right.", advice)
    return Finding.ok(f"{detail}.")


def check_alerts(store: Store) -> Finding:
    """List what the kiosk has told staff. The clock and the files have checks of their own."""
    checked = AlertKind.CALL, AlertKind.WRONG_CLOCK, AlertKind.FILE_DAMAGED
    alerts = [alert for alert in read_open_alerts(store) if alert.kind not in checked]
    if not alerts:
        return Finding.ok("No alert is open.")
    detail = "\n".join(join_messages(": ", [alert_title(alert), alert.detail]) for alert in alerts)
    advice = "An alert closes when the running kiosk finds it mended, or when staff close it under the bell."
    if any(alert.kind is AlertKind.JOB_STOPPED for alert in alerts):
        return Finding.failed(detail, advice)
    return Finding.warning(detail, advice)


# JOINED from kiosk/doctor/safety.py:
# Checks that the store is kept somewhere else too: its backups, and its hub.


OVERDUE = timedelta(days=2)
TAKE_OVER = "If it replaces the original, run `greengrocer take-over`, or choose Take over under Backups."


def check_backup(store: Store) -> Finding:
    if store.is_demo:
        return Finding.skipped("A demo store needs none.")
    desk = NightlyBackups(store)
    if store.is_copy and store.settings.backup.folder and not desk.chosen_folder:
        return Finding.warning(
            f"This store is a copy, so it backs up into {desk.folder} and not the original's.", TAKE_OVER
        )
    if desk.is_on_own_disk:
        return Finding.warning(
            "Backups stay on the scale's own disk.", "Choose a USB stick under Backups, or set backup.folder."
        )
    times = [manifest.time for manifest in desk.list_backups().values()]
    if not times or abs(store.now() - times[0]) > OVERDUE:
        return Finding.warning(
            f"{desk.folder} holds no recent backup.", "`greengrocer backup` makes one, or says why it cannot."
        )
    return Finding.ok(f"{desk.folder} holds {len(times)}, the last of {store.local(times[0]):%Y-%m-%d %H:%M}.")


def check_hub(store: Store) -> Finding:
    if store.is_copy and store.settings.hub.url:
        return Finding.warning("This store is a copy, so it does not use the original's hub.", TAKE_OVER)
    if not store.hub_url:
        return Finding.skipped("This store has none.")
    from kiosk.hub.connection import Hub
    from kiosk.hub.members import MAX_CLOCK_ERROR, read_heartbeat

    with closing(Hub(store.hub_url)) as hub:
        try:
            hub.check_revision()
            with hub.read() as connection:
                lag = abs(read_heartbeat(connection, store).lag.total_seconds())
        except UserError as error:
            return Finding.warning(str(error), "Selling goes on, and the sales follow when it can be used again.")
    if lag > MAX_CLOCK_ERROR:
        return Finding.warning(
            f"This clock and the hub's differ by {lag // 60:,.0f} min.", "Set the one that is wrong."
        )
    return Finding.ok(f'{hub.address} knows this machine as "{store.scale_name}".')


# JOINED from kiosk/doctor/examination.py:
# Every check, in order. One that fails does not stop the rest.


Check = Callable[[Store], Finding]


def examine(folder: Path, test_label: bool = False) -> Iterator[tuple[str, Finding]]:
    with ExitStack() as stack:
        try:
            store = stack.enter_context(closing(Store(folder)))
        except (UserError, OSError) as error:
            name = "database" if isinstance(error, StorageError) else "settings"
            yield name, Finding.failed(str(error), "Nothing else can be checked until this is mended.")
            return
        yield "settings", Finding.ok(f"{folder / SETTINGS_FILE} is in order.")

        device_checks: dict[str, Check] = {
            "scale": devices.check_scale,
            "printer": partial(devices.check_printer, test_label=test_label),
            "camera": devices.check_camera,
        }
        if excuse := _why_not_the_devices(store, stack):
            device_checks = dict.fromkeys(device_checks, lambda _: Finding.skipped(excuse))
        checks: dict[str, Check] = {
            "pin": check_pin,
            "catalog": check_catalog,
            "font": check_font,
            **device_checks,
            "model": check_model,
            "database": check_database,
            "files": check_files,
            "disk": check_disk,
            "clock": check_clock,
            "backup": check_backup,
            "hub": check_hub,
            "alerts": check_alerts,
        }
        for name, check in checks.items():
            try:
                finding = check(store)
            except (UserError, ModelError) as error:
                finding = Finding.failed(str(error), "")  # these say what to do
            except OSError as error:
                finding = Finding.failed(f"{error}.", f"See that this user may read and write {folder}.")
            yield name, finding


def _why_not_the_devices(store: Store, stack: ExitStack) -> str | None:
    if store.is_demo:
        return "A demo store's devices are simulated."
    try:
        stack.enter_context(store.lock_kiosk())
    except UserError:
        return "The running kiosk is using it. Stop the kiosk to check it."
    return None

"""Checks what is on the computer itself: the store's data, the model, the disk and the clock."""

import shutil
import subprocess
import tempfile
import time
from contextlib import suppress

from kiosk.catalog.sellable import describe_problems, problem_with
from kiosk.doctor.finding import Finding
from kiosk.errors import joined
from kiosk.labels.fonts import font, unprintable
from kiosk.office.clock import FIRST_YEAR, pc_time
from kiosk.reports.health import title_of
from kiosk.storage.alerts import AlertKind, open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.clock import ClockStatus
from kiosk.storage.model_choices import read_choices
from kiosk.storage.pins import has_manager_pin
from kiosk.storage.store import Store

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
    if problems := describe_problems(store.settings, products, problem_with):
        return Finding.failed(problems, "Mend the price list, or the settings.")
    return Finding.ok(f"{len(products):,} on sale, and each fits the label and its barcode.")


def check_font(store: Store) -> Finding:
    setting = store.settings.label.font
    name = font(setting, 20).getname()[0]
    if "zh" in store.settings.shopper_languages and unprintable(setting, "菜"):
        advice = "Install fonts-noto-cjk, set label.font, or leave zh out of screen.languages."
        return Finding.failed(f"{name} has no Chinese.", advice)
    for each in read_products(store):
        printed = each.name + each.second_name + each.origin + each.note + each.piece
        if letters := each.on_sale and unprintable(setting, printed):
            return Finding.warning(
                f"{each.code}: no font has the letters {letters[:9]}.", "Name one that does as label.font."
            )
    return Finding.ok(f"Labels are set in {name}.")


def check_model(store: Store) -> Finding:
    import numpy as np

    from kiosk.learning.live import live_version
    from models.backbone.session import Backbone, has_nvidia_driver

    backbone, picture, times = Backbone(live_version(store)), np.zeros((224, 224, 3), np.uint8), []
    for _ in range(3):
        start = time.perf_counter()
        backbone.embed(picture)
        times.append(time.perf_counter() - start)
    provider = "CUDAExecutionProvider" if backbone.runs_on == "CUDA" else "CPUExecutionProvider"
    detail = f"{backbone.version.name} runs on {backbone.runs_on}, by {provider}, in {1000 * min(times):.0f} ms."
    if (chosen := read_choices(store)) and chosen[0] != backbone.version.name:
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
    if damage := store.database.damage():
        return Finding.failed(f"It is damaged: {damage}", "Keep this file, and `greengrocer restore` the last backup.")
    return Finding.ok(f"{store.database.path} is sound, and can be written.")


def check_files(store: Store) -> Finding:
    from kiosk.learning.damaged_files import damaged_files

    if damage := [message for message in damaged_files(store).values() if message]:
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
    if state.time.year < FIRST_YEAR:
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
    alerts = [alert for alert in open_alerts(store) if alert.kind not in checked]
    if not alerts:
        return Finding.ok("No alert is open.")
    detail = "\n".join(joined(": ", [title_of(alert), alert.detail]) for alert in alerts)
    advice = "An alert closes when the running kiosk finds it mended, or when staff close it under the bell."
    if any(alert.kind is AlertKind.JOB_STOPPED for alert in alerts):
        return Finding.failed(detail, advice)
    return Finding.warning(detail, advice)

"""The checks of `greengrocer doctor`. Each returns a Finding, and one that fails does not stop the rest.

The findings are printed at the command line, in English.
"""

import shutil
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from pathlib import Path

from kiosk.backup.nightly import NightlyBackups
from kiosk.catalog.sellable import describe_problems, find_sale_problem
from kiosk.errors import UserError
from kiosk.labels.fonts import find_missing_letters, load_font
from kiosk.messages import join_messages
from kiosk.reports.alert_text import alert_title
from kiosk.setup.clock import MIN_YEAR, pc_time
from kiosk.setup.device_checks import check_camera, check_printer, check_scale
from kiosk.setup.findings import Finding
from kiosk.storage.alerts import AlertKind, read_open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.clock import ClockStatus
from kiosk.storage.database import StorageError
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.pins import has_manager_pin
from kiosk.storage.store import Store
from models.errors import ModelError

Check = Callable[[Store], Finding]

MIN_FREE_BYTES = 100e6
LOW_FREE_BYTES = 2e9
MAX_FRAME_SECONDS = 0.15
TIMED_FRAMES = 3
MAX_BACKUP_AGE = timedelta(days=2)
MAX_LETTERS_SHOWN = 9

_TAKE_OVER_ADVICE = "If it replaces the original, run `greengrocer take-over`, or choose Take over under Backups."


def run_checks(folder: Path, test_label: bool = False) -> Iterator[tuple[str, Finding]]:
    """Check the store in a folder, and yield each check's name and finding as soon as it is done."""
    with ExitStack() as stack:
        try:
            store = stack.enter_context(closing(Store(folder)))
        except (UserError, OSError) as error:
            name = "database" if isinstance(error, StorageError) else "settings"
            yield name, Finding.failed(str(error), "Nothing else can be checked until this is fixed.")
            return
        yield "settings", Finding.ok(f"{store.paths.settings} is valid.")

        device_checks: dict[str, Check] = {
            "scale": check_scale,
            "printer": partial(check_printer, test_label=test_label),
            "camera": check_camera,
        }
        if reason := _claim_devices(store, stack):
            device_checks = dict.fromkeys(device_checks, lambda _store: Finding.skipped(reason))
        checks: dict[str, Check] = {
            "pin": check_pin,
            "catalog": check_catalog,
            "font": check_font,
            **device_checks,
            "model": check_model,
            "siglip": check_second_network,
            "database": check_database,
            "files": check_files,
            "disk": check_disk,
            "clock": check_clock,
            "backup": check_backup,
            "hub": check_hub,
            "alerts": check_alerts,
        }
        for name, check in checks.items():
            yield name, _run_check(check, store)


def _claim_devices(store: Store, stack: ExitStack) -> str | None:
    """Take the kiosk's lock until the stack closes. Return why the devices cannot be checked, if they cannot."""
    if store.is_demo:
        return "A demo store's devices are simulated."
    try:
        stack.enter_context(store.lock_kiosk())
    except UserError:
        return "The running kiosk is using it. Stop the kiosk to check it."
    return None


def _run_check(check: Check, store: Store) -> Finding:
    try:
        return check(store)
    except (UserError, ModelError) as error:
        return Finding.failed(str(error), advice="")  # their messages say what to do
    except OSError as error:
        return Finding.failed(f"{error}.", f"Check that this user may read and write {store.folder}.")


def check_pin(store: Store) -> Finding:
    """Check that a manager has a PIN."""
    if store.is_demo:
        return Finding.ok("A demo store needs none.")
    if has_manager_pin(store):
        return Finding.ok("The manager's PIN is set.")
    return Finding.failed("No manager's PIN is set.", "Run `greengrocer pin`.")


def check_catalog(store: Store) -> Finding:
    """Check that products are on sale, and that each can be sold with the store's settings."""
    products = [product for product in read_products(store) if product.on_sale]
    if not products:
        return Finding.failed("Nothing is on sale.", "Run `greengrocer catalog import FILE`.")
    if problems := describe_problems(store.settings, products, find_sale_problem):
        return Finding.failed(problems, "Correct the price list, or the settings.")
    return Finding.ok(f"{len(products):,} on sale, and each fits the label and its barcode.")


def check_font(store: Store) -> Finding:
    """Check that the label's fonts have the letters of the shoppers' languages and of every product."""
    setting = store.settings.label.font
    family, _style = load_font(setting, size=20).getname()
    if "zh" in store.settings.shopper_languages and find_missing_letters(setting, "菜"):
        advice = "Install fonts-noto-cjk, set label.font, or leave zh out of screen.languages."
        return Finding.failed(f"{family} has no Chinese.", advice)
    for product in read_products(store):
        if not product.on_sale:
            continue
        printed = product.name + product.second_name + product.origin + product.note + product.piece
        if letters := find_missing_letters(setting, printed):
            detail = f"{product.code}: no font has the letters {letters[:MAX_LETTERS_SHOWN]}."
            return Finding.warning(detail, "Set label.font to a font that has them.")
    return Finding.ok(f"Labels are set in {family}.")


def check_model(store: Store) -> Finding:
    """Check that the chosen model loads, and runs fast enough on the best processor that there is."""
    import numpy as np

    from kiosk.recognition.live_model import live_version
    from models.backbone import Backbone, has_nvidia_driver

    backbone = Backbone(live_version(store))
    picture = np.zeros((224, 224, 3), np.uint8)
    seconds = min(timeit.repeat(lambda: backbone.embed(picture), number=1, repeat=TIMED_FRAMES))
    name = backbone.version.name
    uses_cuda = backbone.runs_on == "CUDA"
    provider = "CUDAExecutionProvider" if uses_cuda else "CPUExecutionProvider"
    detail = f"{name} runs on {backbone.runs_on}, by {provider}, in {1000 * seconds:.0f} ms."

    choices = read_model_choices(store)  # the latest is first
    if choices and choices[0] != name:
        advice = "Import it again, or choose another with `greengrocer model use`."
        return Finding.warning(f"The model {choices[0]} is damaged or missing. {detail}", advice)
    if not uses_cuda and has_nvidia_driver():
        return Finding.warning(detail, "There is an NVIDIA card. Install the cuda extra to use it.")
    if seconds > MAX_FRAME_SECONDS:
        return Finding.warning(detail, "Suggestions will come late. Close other programs.")
    return Finding.ok(detail)


def check_second_network(_store: Store) -> Finding:
    """Check that the second network is installed, and that this machine is fast enough for it."""
    from models.siglip.encoders import MAX_FRAME_SECONDS, ImageEncoder
    from models.siglip.files import VARIABLE, is_enabled

    if not is_enabled():
        return Finding.skipped(f"{VARIABLE} switches it off.")
    encoder = ImageEncoder.load()
    if encoder is None:
        advice = f"The kiosk fetches it (1.5 GB) while it sells. Without a network, set {VARIABLE} to its folder."
        return Finding.warning("It has not arrived, so the first network serves alone.", advice)
    is_fast_enough = encoder.is_fast_enough()
    detail = f"SigLIP 2 takes {1000 * encoder.time_frame():.0f} ms"
    if not is_fast_enough:
        detail += f", over the limit of {1000 * MAX_FRAME_SECONDS:.0f} ms, so the first network serves alone."
        return Finding.warning(detail, "Teach the products with photos, or use a faster PC.")
    return Finding.ok(f"{detail}.")


def check_database(store: Store) -> Finding:
    """Check that the database is undamaged, and can be written."""
    if damage := store.database.find_damage():
        return Finding.failed(f"It is damaged: {damage}", "Keep this file, and `greengrocer restore` the last backup.")
    return Finding.ok(f"{store.database.path} is intact, and can be written.")


def check_files(store: Store) -> Finding:
    """Check that the photos, the pictures and the trained models can be read."""
    from kiosk.recognition.damaged_files import find_damaged_files

    messages = [message for message in find_damaged_files(store).values() if message]
    if messages:
        return Finding.warning("\n".join(messages), "Selling goes on without them.")
    return Finding.ok("The photos, pictures and trained models can be read.")


def check_disk(store: Store) -> Finding:
    """Check that the store's folder can be written, and that its disk has room."""
    tempfile.TemporaryFile(dir=store.folder).close()
    free = shutil.disk_usage(store.folder).free
    detail = f"{free / 1e9:.1f} GB are free."
    advice = "Make room. On a full disk, sale photos are deleted first, and then selling stops."
    if free < MIN_FREE_BYTES:
        return Finding.failed(detail, advice)
    if free < LOW_FREE_BYTES:
        return Finding.warning(detail, advice)
    return Finding.ok(detail)


def check_clock(store: Store) -> Finding:
    """Check that the store's time is plausible, agrees with the PC's, and is kept right by a time server."""
    state = store.clock.read()
    now = f"It is {store.local(state.time):%Y-%m-%d %H:%M} in {store.settings.store.time_zone}"
    advice = "Run `sudo timedatectl set-ntp true`; without a network, set it by hand and check the PC's battery."
    if state.time.year < MIN_YEAR:
        return Finding.failed(f"{now}, which is before this program was written.", advice)
    difference = f"{now} by the store's own count, but the PC's clock says {pc_time(store):%Y-%m-%d %H:%M}."
    if state.status is ClockStatus.WRONG:
        return Finding.failed(difference, f"{advice} `greengrocer clock --set` tells the store which time is right.")
    if state.status is ClockStatus.SET:
        return Finding.warning(difference, advice)
    if state.unconfirmed_gap:
        detail = f"{now}, after {state.unconfirmed_gap.days} days without use."
        return Finding.warning(detail, "If that is right, run `greengrocer clock --set pc`.")
    if _lacks_time_server():
        return Finding.warning(f"{now}, but no time server keeps the clock right.", advice)
    return Finding.ok(f"{now}.")


def _lacks_time_server() -> bool:
    """Return whether systemd says that the clock is not synchronized. Without systemd, that is not known."""
    command = ["timedatectl", "show", "--value", "--property=NTPSynchronized"]
    try:
        return subprocess.run(command, capture_output=True, timeout=3).stdout.strip() == b"no"
    except (OSError, subprocess.TimeoutExpired):
        return False


def check_backup(store: Store) -> Finding:
    """Check that there is a recent backup on another disk."""
    if store.is_demo:
        return Finding.skipped("A demo store needs none.")
    backups = NightlyBackups(store)
    if store.is_copy and store.settings.backup.folder and not backups.chosen_folder:
        detail = f"This store is a copy, so it backs up into {backups.folder} and not the original's."
        return Finding.warning(detail, _TAKE_OVER_ADVICE)
    if backups.is_on_own_disk:
        advice = "Choose a USB stick under Backups, or set backup.folder."
        return Finding.warning("Backups stay on the scale's own disk.", advice)
    times = [manifest.time for manifest in backups.list_backups().values()]  # the latest is first
    if not times or abs(store.now() - times[0]) > MAX_BACKUP_AGE:
        advice = "`greengrocer backup` makes one, or says why it cannot."
        return Finding.warning(f"{backups.folder} holds no recent backup.", advice)
    return Finding.ok(f"{backups.folder} holds {len(times)}, the last of {store.local(times[0]):%Y-%m-%d %H:%M}.")


def check_hub(store: Store) -> Finding:
    """Check that the hub can be reached, knows this machine, and has the same time."""
    if store.is_copy and store.settings.hub.url:
        return Finding.warning("This store is a copy, so it does not use the original's hub.", _TAKE_OVER_ADVICE)
    if not store.hub_url:
        return Finding.skipped("This store has none.")
    from kiosk.hub.connection import Hub
    from kiosk.hub.members import MAX_CLOCK_ERROR, read_heartbeat

    with closing(Hub(store.hub_url)) as hub:
        try:
            hub.check_revision()
            with hub.read() as connection:
                clock_error = abs(read_heartbeat(connection, store).lag.total_seconds())
        except UserError as error:
            return Finding.warning(str(error), "Selling goes on, and the sales are sent when the hub is back.")
    if clock_error > MAX_CLOCK_ERROR:
        detail = f"This clock and the hub's differ by {clock_error // 60:,.0f} min."
        return Finding.warning(detail, "Set the one that is wrong.")
    return Finding.ok(f'{hub.address} knows this machine as "{store.scale_name}".')


def check_alerts(store: Store) -> Finding:
    """List the open alerts, but for shoppers' calls and for the clock and the files, which have their own checks."""
    left_out = (AlertKind.CALL, AlertKind.WRONG_CLOCK, AlertKind.FILE_DAMAGED)
    alerts = [alert for alert in read_open_alerts(store) if alert.kind not in left_out]
    if not alerts:
        return Finding.ok("No alert is open.")
    detail = "\n".join(join_messages(": ", [alert_title(alert), alert.detail]) for alert in alerts)
    advice = "An alert closes when the running kiosk finds its cause gone, or when staff close it under the bell."
    if any(alert.kind is AlertKind.JOB_STOPPED for alert in alerts):
        return Finding.failed(detail, advice)
    return Finding.warning(detail, advice)

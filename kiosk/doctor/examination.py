"""Every check, in order. One that fails does not stop the rest."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from kiosk.doctor import devices, machine, safety
from kiosk.doctor.finding import Finding
from kiosk.errors import UserError
from kiosk.settings_file import SETTINGS_FILE
from kiosk.storage.database import StorageError
from kiosk.storage.store import Store
from models.errors import ModelError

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
            "pin": machine.check_pin,
            "catalog": machine.check_catalog,
            "font": machine.check_font,
            **device_checks,
            "model": machine.check_model,
            "database": machine.check_database,
            "files": machine.check_files,
            "disk": machine.check_disk,
            "clock": machine.check_clock,
            "backup": safety.check_backup,
            "hub": safety.check_hub,
            "alerts": machine.check_alerts,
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
        stack.enter_context(store.as_only_kiosk())
    except UserError:
        return "The running kiosk is using it. Stop the kiosk to check it."
    return None

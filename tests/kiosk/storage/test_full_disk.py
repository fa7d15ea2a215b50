"""On a full disk no sale is lost, and no half-written store or backup is left.

Each test runs this file as a script, beside a small disk that only that process can see.
"""

import shutil
import sys
from contextlib import closing, suppress
from pathlib import Path

from hardware.printers.printer import PrinterStatus, PrintResult
from kiosk.backup.archive import write_backup
from kiosk.backup.audit import audit_store
from kiosk.backup.restore import restore_backup
from kiosk.errors import UserError
from kiosk.runtime.checkout import Checkout
from kiosk.selling import events as ev
from kiosk.settings.file import new_settings_text
from kiosk.storage.database import StorageError
from kiosk.storage.sale_photos import save_sale_photo
from kiosk.storage.store import Store
from testkit.products import BANANA, add_products
from testkit.sales import make_sale, review_sales
from testkit.small_disk import fill_disk, run_python_with_disk


def test_sale_photos_go_first_and_then_no_label_prints(tmp_path):
    disk = tmp_path / "disk"
    process = run_python_with_disk(disk, 4, [__file__, sell_while_the_disk_fills.__name__, disk])
    assert process.returncode == 0, process.stderr


def test_init_backup_and_restore_fail_cleanly(tmp_path):
    disk = tmp_path / "disk"
    process = run_python_with_disk(disk, 2, [__file__, init_back_up_and_restore.__name__, disk])
    assert (process.returncode, process.stderr) == (0, "")


class CountingPrinter:
    labels = 0

    def status(self):
        return PrinterStatus.READY

    def print(self, label, name):
        self.labels += 1
        return PrintResult.PRINTED


def sell_while_the_disk_fills(disk):
    filler = disk / "filler"
    with closing(Store.create(disk / "store", new_settings_text("eu", "Full"))) as store:
        add_products(store, BANANA)
        for number in range(20):
            save_sale_photo(store, str(number), store.today(), bytes(50_000))
        fill_disk(filler)
    fill_disk(filler)

    store = Store(disk / "store")  # it opens on the full disk too
    printer = CountingPrinter()
    answers = []
    checkout = Checkout(store, printer, answers.append)
    for _ in range(12):
        fill_disk(filler)
        with suppress(StorageError):
            checkout.fulfil(ev.Sell(make_sale(BANANA)))
        assert isinstance(answers[-1], ev.SaleFinished) or not store.paths.find_sale_photos()
    assert isinstance(answers[0], ev.SaleFinished)
    assert isinstance(answers[-1], ev.SaleNotRecorded)

    filler.unlink()
    checkout.fulfil(ev.Sell(make_sale(BANANA)))
    assert answers[-1].result is PrintResult.PRINTED
    assert review_sales(store).counted.labels == printer.labels
    assert audit_store(store).breaks == []


def init_back_up_and_restore(disk):
    settings = new_settings_text("eu", "Full")
    backup_file = disk.parent / "store.zip"
    with closing(Store.create(disk.parent / "store", settings)) as store:
        write_backup(store, backup_file)
        retry_with_more_room(disk, 4096, lambda: write_backup(store, disk / "store.zip"))
    (disk / "store.zip").unlink()
    retry_with_more_room(disk, 2**16, lambda: Store.create(disk / "shops/new", settings).close())
    shutil.rmtree(disk / "shops")
    retry_with_more_room(disk, 2**15, lambda: restore_backup(backup_file, disk / "shops/restored"))


def retry_with_more_room(disk, step_bytes, action):
    """Run an action until it succeeds. A failure must be one that is shown as a message, and must leave nothing."""
    filler = disk / "filler"
    for room in range(0, 2**21, step_bytes):
        fill_disk(filler, free_bytes=room)
        try:
            action()
        except (UserError, OSError):
            assert list(disk.iterdir()) == [filler], (room, list(disk.rglob("*")))
        else:
            assert room > 0
            return
    raise AssertionError("it never succeeded")


if __name__ == "__main__":
    scenario, mount_point = sys.argv[1:]
    globals()[scenario](Path(mount_point))

"""Kill a selling kiosk at random moments, and compare the labels that came out with its ledger."""

import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace

from kiosk.app import open_devices, running_kiosk
from kiosk.backup.audit import audit_store
from kiosk.devices import make_scale
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.view import Stage
from kiosk.settings.file import new_settings_text
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store
from testkit.mocks.cables import TcpCable
from testkit.mocks.printers import Zpl
from testkit.mocks.scales import MockScale
from testkit.photos import scan
from testkit.products import BANANA, add_products, with_settings
from testkit.sales import ledger_rows, review_sales

MAX_LOADS_PER_RUN = 20


def sell_with_crashes(folder, kills, seed=0):
    """Make a store, and start and kill its kiosk that many times. Return how many sales ended in each way."""
    printer = Zpl()
    rng = random.Random(seed)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__])
    with closing(TcpCable(printer.exchange)) as cable:
        _create_store(folder, printer_port=cable.port)
        for run in range(kills):
            _start_and_kill_kiosk(processes, folder, run, rng)
            time.sleep(0.03)  # for the printer to receive what was sent
            printer.buffer = b""  # half a job prints nothing
    return _compare_with_ledger(folder, Counter(scan(label) for label in printer.labels))


def _create_store(folder, printer_port):
    edit = with_settings(
        scale={"port": "/dev/null"},
        printer={"address": f"127.0.0.1:{printer_port}"},
        label={"barcode": "28IIIIIWWWWWC", "piece_barcode": "23IIIIIPPPPPC"},
        screen={"sound": False},
    )
    with closing(Store.create(folder, edit(new_settings_text("eu", "Crash")))) as store:
        add_products(store, BANANA)
        set_pin(store, "1234")


def _start_and_kill_kiosk(processes, folder, run, rng):
    tap_receiver, tap_sender = processes.Pipe(duplex=False)
    kiosk = processes.Process(target=_sell_until_killed, args=(folder, run, tap_sender))
    kiosk.start()
    tap_sender.close()
    for _ in range(rng.randint(1, 3)):
        tap_receiver.recv()
    # The kill comes mostly while the sale is under way, which is a small part of a shopper's time.
    max_delay = rng.choice([0.05, 0.05, 0.05, 0.5])
    time.sleep(rng.uniform(0, max_delay))
    kiosk.kill()
    kiosk.join()
    assert kiosk.exitcode == -signal.SIGKILL


def _sell_until_killed(folder, run, tap_sender):
    """Sell bananas, and announce each tap. Every load has a weight of its own, so a barcode names one load."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    store = Store(folder)
    scale = MockScale("st-gs")
    port = f"socket://127.0.0.1:{TcpCable(scale.exchange).port}"
    devices = replace(open_devices(store), scale=make_scale(store.settings.scale.model_copy(update={"port": port})))
    with running_kiosk(store, devices) as kiosk:
        kiosk.window.show()
        robot = ShopperRobot(kiosk.screen)

        def can_tap_banana():
            tile = robot.tile_of(BANANA.code)
            return tile and tile.accepts_touch()

        for load in range(MAX_LOADS_PER_RUN):
            robot.wait(lambda view: view.steady and view.weight == 0 and view.stage is not Stage.STOPPED)
            grams = 100 + run * MAX_LOADS_PER_RUN + load
            scale.kilograms = f"{grams / 1000:.3f}"
            robot.wait(lambda view: view.steady and view.weight and view.stage is Stage.CHOOSING)
            robot.until(can_tap_banana)
            tap_sender.send(load)
            robot.choose(BANANA.code)
            robot.wait(lambda view: view.receipt)
            scale.kilograms = "0.000"


def _compare_with_ledger(folder, label_counts):
    """Check the ledger against the labels, which are counted by their barcode."""
    with closing(Store(folder)) as store:
        rows = ledger_rows(store)
        assert audit_store(store).breaks == []
        barcode_of_sale = {row.uuid: row.details["barcode"] for row in rows if row.kind == "sale"}
        assert review_sales(store).counted.labels == len(barcode_of_sale)
    recorded = set(barcode_of_sale.values())
    printed = {barcode_of_sale[row.sale] for row in rows if row.outcome == "printed"}
    labels = set(label_counts)
    assert len(recorded) == len(barcode_of_sale), "a sale is doubled"
    assert set(label_counts.values()) <= {1}, "a label is doubled"
    assert labels <= recorded, "a label has no entry"
    assert printed <= labels, "a printed sale has no label"
    unknown = recorded - printed
    return {
        "printed": len(printed),
        "unknown, with a label": len(unknown & labels),
        "unknown, without": len(unknown - labels),
    }

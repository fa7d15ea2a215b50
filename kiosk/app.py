"""The one place where the kiosk's parts are wired together."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, assert_never

from hardware.cameras.camera import Camera
from hardware.printers.printer import Printer
from hardware.scales.driver import ScaleDriver
from hardware.scales.protocol import ScaleCommand
from hardware.scales.reading import Reading
from hardware.speaker import ATTENTION_CHIME, DONE_CHIME, Speaker
from kiosk.catalog import watched_folder
from kiosk.devices import make_camera, make_printer, make_scale
from kiosk.errors import UserError
from kiosk.labels.fonts import load_font
from kiosk.messages import _, join_messages
from kiosk.recognition.second_network import SecondNetworkState
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.runtime.checkout import Checkout
from kiosk.runtime.housekeeping import configure_malloc, start_backups, start_disk_cleanup, start_garbage_collection
from kiosk.runtime.inference import InferenceWorker, ModelUpdater
from kiosk.runtime.loop import SellingLoop
from kiosk.runtime.monitors import DamagedFileMonitor, StaffCalls, start_clock_monitor, start_device_monitor
from kiosk.runtime.supervisor import Job, LogOnce, Supervisor
from kiosk.screens.application import ExitAction, exit_event_loop, start_qt
from kiosk.screens.shopper.screen import ShopperScreen
from kiosk.screens.staff.screen import StaffScreen
from kiosk.screens.window import KioskWindow
from kiosk.selling.events import (
    Chime,
    ClearTare,
    Effect,
    PrintSticker,
    Recognise,
    ScaleLost,
    Sell,
    SetStaffCall,
    Void,
    Weighed,
    ZeroScale,
)
from kiosk.selling.state import Platter, State
from kiosk.setup.installer import find_blockers
from kiosk.staff.session import KioskHandle, StaffSession
from kiosk.storage.pins import Person
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.hub.members import HubMonitor

# Seconds after which a shopper counts as gone, so that goods left on the platter do not hold up learning.
SHOPPER_TIMEOUT = 60


@dataclass(frozen=True)
class Devices:
    """The drivers that a kiosk sells with. It can do without a camera."""

    scale: ScaleDriver
    printer: Printer
    camera: Camera | None


def open_devices(store: Store) -> Devices:
    """Return the drivers that the settings name, or refuse a store that may not sell. No simulator stands in."""
    if store.is_demo:
        raise UserError(_("{folder} is a demo store. Start it with `greengrocer demo`.", folder=store.folder))
    if missing := find_blockers(store):
        raise UserError(join_messages("\n  ", [_("This store cannot sell yet."), *missing]))
    settings = store.settings
    return Devices(
        make_scale(settings.scale),
        make_printer(settings.printer, settings.label.dpi, store.folder),
        make_camera(settings.camera),
    )


@dataclass(frozen=True)
class Kiosk:
    """The parts of a running kiosk that its caller can use."""

    window: KioskWindow
    screen: ShopperScreen
    inference: InferenceWorker
    is_alive: Callable[[], bool]  # whether the selling loop still runs
    second_network: Callable[[], SecondNetworkState]


@contextmanager
def running_kiosk(store: Store, devices: Devices, language: str | None = None) -> Iterator[Kiosk]:
    """Build the kiosk and start its workers. They are stopped when the block ends."""
    configure_malloc()
    load_font(store.settings.label.font, 20)  # a missing font shows now, not at the first sale
    scale = devices.scale
    camera = devices.camera
    newest_frame = camera.newest if camera else None
    loop = SellingLoop(State(store.settings.rules, ScaleCommand.ZERO in scale.protocol.commands))
    inference = InferenceWorker(camera, loop.post)
    checkout = Checkout(store, devices.printer, loop.post)
    catalog = CatalogWatcher(store, loop.post)
    catalog.refresh()
    start_qt()
    screen = ShopperScreen(store.settings, loop.post, catalog, newest_frame, language)
    calls = StaffCalls(store, loop.post, screen.staff_alert_changed.emit)
    speaker = Speaker()

    def shopper_present() -> bool:
        state = loop.state
        is_recent = time.monotonic() - state.platter_since < SHOPPER_TIMEOUT
        return state.platter is Platter.LOADED and is_recent and not window.shows_staff

    updater = ModelUpdater(store, inference, shopper_present)
    handle = KioskHandle(
        view=lambda: screen.view,
        post=loop.post,
        newest_frame=newest_frame,
        recogniser=lambda: inference.recogniser,
        second_network=lambda: updater.second_network.state,
    )
    hub_monitor = _open_hub_monitor(store)
    window = KioskWindow(screen, StaffScreen(StaffSession(store, handle, hub_monitor), language))

    def perform(effect: Effect) -> None:
        """Hand an effect of the state machine to the worker that carries it out."""
        match effect:
            case Recognise():
                inference.requests.put(effect)
            case Sell() | Void() | PrintSticker():
                checkout.orders.put(effect)
            case ZeroScale() | ClearTare():
                wanted = ScaleCommand.ZERO if isinstance(effect, ZeroScale) else ScaleCommand.CLEAR_TARE
                if command := scale.protocol.commands.get(wanted):
                    scale.queue_command(command)
            case SetStaffCall():
                calls.requests.put(effect)
            case Chime():
                if store.settings.screen.sound:
                    speaker.play(DONE_CHIME)
            case _:
                assert_never(effect)

    def is_idle() -> bool:
        is_quiet = time.monotonic() - loop.state.platter_since > SHOPPER_TIMEOUT
        return is_quiet and not (window.shows_staff or screen.is_in_use)

    def faults() -> list[str]:
        """Return the names of the devices' present faults, for alerts and the hub."""
        names = []
        if fault := loop.state.fault:
            names.append(fault.name)
        if camera and not camera.newest():
            names.append("CAMERA")
        return names

    def drive_camera(camera: Camera, worked: Callable[[], None], stop: threading.Event) -> None:
        def is_empty() -> bool:
            worked()  # the camera calls this for every frame, so a call shows that it works
            return loop.state.platter is Platter.EMPTY

        camera.run(is_empty, LogOnce("Camera").report, stop)

    with store.lock_kiosk():
        supervisor = Supervisor(store)
        try:
            loop.start(supervisor, perform, screen.view_changed.emit)
            checkout.start(supervisor)
            supervisor.run(Job("Scale"), partial(_read_scale, scale, loop))
            catalog.start(supervisor)
            calls.start(supervisor)
            inference.start(supervisor)
            start_clock_monitor(supervisor, store)
            start_device_monitor(supervisor, store, faults)
            _watch_folder(supervisor, store)
            start_garbage_collection(supervisor, is_idle)
            start_disk_cleanup(supervisor, store)
            DamagedFileMonitor(store).start(supervisor)
            if not store.is_demo:
                start_backups(supervisor, store)
            _start_syncing(supervisor, store, hub_monitor, faults)
            if camera:
                supervisor.run(Job("Camera"), partial(drive_camera, camera))
                updater.start(supervisor)
            yield Kiosk(window, screen, inference, loop.is_alive, handle.second_network)
        finally:
            window.staff.stop()
            supervisor.stop()


@contextmanager
def running_office(store: Store, start_setup: bool = False, person: Person | None = None) -> Iterator[KioskWindow]:
    """Run the staff screens without selling. With `start_setup`, a manager is led to the set-up wizard."""
    start_qt()
    hub_monitor = _open_hub_monitor(store)
    session = StaffSession(store, hub_monitor=hub_monitor)
    session.person = person
    window = KioskWindow(None, StaffScreen(session, start_setup=start_setup))
    if start_setup:  # so that a manager who walks away does not leave the scale closed
        window.staff.left.connect(lambda: None if find_blockers(store) else exit_event_loop(ExitAction.SELL))
    if store.settings.screen.sound:
        window.staff.alerted.connect(partial(Speaker().play, ATTENTION_CHIME))
    supervisor = Supervisor(store)
    try:
        start_clock_monitor(supervisor, store)
        _watch_folder(supervisor, store)
        start_garbage_collection(supervisor, lambda: session.person is None)
        _start_syncing(supervisor, store, hub_monitor, lambda: None)
        yield window
    finally:
        window.staff.stop()
        supervisor.stop()


def _watch_folder(supervisor: Supervisor, store: Store) -> None:
    interval = watched_folder.POLL_INTERVAL
    job = Job("Watched folder", retry_after=interval, timeout=600)
    supervisor.poll(job, watched_folder.WatchedFolder(store).poll_unless_locked, interval, delay=interval)


def _open_hub_monitor(store: Store) -> "HubMonitor | None":
    """Return the store's hub, if it has one. The import is late, since PostgreSQL's driver is slow to load."""
    if not store.hub_url:
        return None
    from kiosk.hub.connection import Hub
    from kiosk.hub.members import HubMonitor

    return HubMonitor(store, Hub(store.hub_url))


def _start_syncing(
    supervisor: Supervisor, store: Store, hub_monitor: "HubMonitor | None", faults: Callable[[], list[str] | None]
) -> None:
    if hub_monitor:
        from kiosk.runtime.hub_sync import start_hub_sync

        start_hub_sync(supervisor, store, hub_monitor, faults)
        supervisor.on_stop(hub_monitor.hub.close)


def _read_scale(scale: ScaleDriver, loop: SellingLoop, worked: Callable[[], None], stop: threading.Event) -> None:
    """Post the scale's readings to the loop until `stop` is set."""
    log = LogOnce("Scale")

    def on_reading(reading: Reading) -> None:
        if mismatch := scale.describe_mismatch(reading):
            log.report(mismatch)
        elif reading.weight is not None:
            log.clear()
        loop.post(Weighed(reading))
        worked()

    def on_lost(cause: str) -> None:
        log.report(cause)
        loop.post(ScaleLost())

    scale.run(on_reading, on_lost, stop)

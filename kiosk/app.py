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
from hardware.scales.protocol import Command
from hardware.scales.reading import Reading
from hardware.speaker import ATTENTION, DONE, Speaker
from kiosk.devices import camera_from, printer_from, scale_from
from kiosk.errors import UserError
from kiosk.labels.fonts import font
from kiosk.messages import joined, say
from kiosk.office import watched_folder
from kiosk.office.installer import obstacles
from kiosk.office.office import Counter, Office
from kiosk.runtime.calls import Calls
from kiosk.runtime.catalog_watch import CatalogWatch
from kiosk.runtime.checkout import Checkout
from kiosk.runtime.expiry import start_expiry
from kiosk.runtime.faults import watch_clock, watch_devices
from kiosk.runtime.file_check import FileCheck
from kiosk.runtime.learner import Learner
from kiosk.runtime.lookout import Lookout
from kiosk.runtime.loop import Loop
from kiosk.runtime.nightly import start_backups
from kiosk.runtime.supervisor import Job, LogOnce, Supervisor
from kiosk.runtime.tidying import share_one_heap, start_garbage_collection
from kiosk.screens.application import Ending, end, start_qt
from kiosk.screens.shopper.screen import ShopperScreen
from kiosk.screens.staff.screen import StaffScreen
from kiosk.screens.window import KioskWindow
from kiosk.selling.events import (
    Call,
    Chime,
    ClearTare,
    Effect,
    PrintSticker,
    Recognise,
    ScaleLost,
    Sell,
    Void,
    Weighed,
    ZeroScale,
)
from kiosk.selling.state import Platter, State
from kiosk.storage.pins import Person
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.office.chain import ChainDesk

# Seconds after which a shopper counts as gone, so that goods left on the platter do not hold up learning.
SHOPPER_TIMEOUT = 60


@dataclass(frozen=True)
class Devices:
    """The drivers that a kiosk sells with. It can do without a camera."""

    scale: ScaleDriver
    printer: Printer
    camera: Camera | None


def real_devices(store: Store) -> Devices:
    """Return the drivers that the settings name, or refuse a store that may not sell. No simulator stands in."""
    if store.is_demo:
        raise UserError(say("{folder} is a demo store. Start it with `greengrocer demo`.", folder=store.folder))
    if missing := obstacles(store):
        raise UserError(joined("\n  ", [say("This store cannot sell yet."), *missing]))
    settings = store.settings
    return Devices(
        scale_from(settings.scale),
        printer_from(settings.printer, settings.label.dpi, store.folder),
        camera_from(settings.camera),
    )


@dataclass(frozen=True)
class Kiosk:
    """The parts of a running kiosk that its caller can use."""

    window: KioskWindow
    screen: ShopperScreen
    lookout: Lookout
    is_alive: Callable[[], bool]  # whether the selling loop still runs


@contextmanager
def running_kiosk(store: Store, devices: Devices, language: str | None = None) -> Iterator[Kiosk]:
    """Build the kiosk and start its workers. They are stopped when the block ends."""
    share_one_heap()
    font(store.settings.label.font, 20)  # a missing font shows now, not at the first sale
    scale = devices.scale
    camera = devices.camera
    newest_frame = camera.newest if camera else None
    loop = Loop(State(store.settings.rules, Command.ZERO in scale.protocol.commands))
    lookout = Lookout(camera, loop.post)
    checkout = Checkout(store, devices.printer, loop.post)
    catalog = CatalogWatch(store, loop.post)
    catalog.refresh()
    start_qt()
    screen = ShopperScreen(store.settings, loop.post, catalog, newest_frame, language)
    calls = Calls(store, loop.post, screen.staff_needed.emit)
    speaker = Speaker()
    counter = Counter(lambda: screen.view, loop.post, newest_frame, lambda: lookout.recogniser)
    chain = _chain_of(store)
    window = KioskWindow(screen, StaffScreen(Office(store, counter, chain), language))

    def perform(effect: Effect) -> None:
        """Hand an effect of the state machine to the worker that carries it out."""
        match effect:
            case Recognise():
                lookout.requests.put(effect)
            case Sell() | Void() | PrintSticker():
                checkout.orders.put(effect)
            case ZeroScale() | ClearTare():
                wanted = Command.ZERO if isinstance(effect, ZeroScale) else Command.CLEAR_TARE
                if command := scale.protocol.commands.get(wanted):
                    scale.order(command)
            case Call():
                calls.wishes.put(effect)
            case Chime():
                if store.settings.screen.sound:
                    speaker.play(DONE)
            case _:
                assert_never(effect)

    def shopper_present() -> bool:
        state = loop.state
        is_recent = time.monotonic() - state.platter_since < SHOPPER_TIMEOUT
        return state.platter is Platter.LOADED and is_recent and not window.is_staffed

    def is_idle() -> bool:
        is_quiet = time.monotonic() - loop.state.platter_since > SHOPPER_TIMEOUT
        return is_quiet and not (window.is_staffed or screen.is_in_use)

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
            worked()  # the camera asks at each frame
            return loop.state.platter is Platter.EMPTY

        camera.run(is_empty, LogOnce("Camera").report, stop)

    with store.as_only_kiosk():
        supervisor = Supervisor(store)
        try:
            loop.start(supervisor, perform, screen.view_changed.emit)
            checkout.start(supervisor)
            supervisor.run(Job("Scale"), partial(_read_scale, scale, loop))
            catalog.start(supervisor)
            calls.start(supervisor)
            lookout.start(supervisor)
            watch_clock(supervisor, store)
            watch_devices(supervisor, store, faults)
            _watch_folder(supervisor, store)
            start_garbage_collection(supervisor, is_idle)
            start_expiry(supervisor, store)
            FileCheck(store).start(supervisor)
            if not store.is_demo:
                start_backups(supervisor, store)
            _start_syncing(supervisor, store, chain, faults)
            if camera:
                supervisor.run(Job("Camera"), partial(drive_camera, camera))
                Learner(store, lookout, shopper_present).start(supervisor)
            yield Kiosk(window, screen, lookout, loop.is_alive)
        finally:
            window.staff.stop()
            supervisor.stop()


@contextmanager
def running_office(store: Store, sets_up: bool = False, person: Person | None = None) -> Iterator[KioskWindow]:
    """Run the staff screens without selling. With `start_setup`, a manager is led to the set-up wizard."""
    start_qt()
    chain = _chain_of(store)
    office = Office(store, chain=chain)
    office.person = person
    window = KioskWindow(None, StaffScreen(office, sets_up=sets_up))
    if sets_up:  # so that a manager who walks away does not leave the scale closed
        window.staff.left.connect(lambda: None if obstacles(store) else end(Ending.SELL))
    if store.settings.screen.sound:
        window.staff.alerted.connect(partial(Speaker().play, ATTENTION))
    supervisor = Supervisor(store)
    try:
        watch_clock(supervisor, store)
        _watch_folder(supervisor, store)
        start_garbage_collection(supervisor, lambda: office.person is None)
        _start_syncing(supervisor, store, chain, lambda: None)
        yield window
    finally:
        window.staff.stop()
        supervisor.stop()


def _watch_folder(supervisor: Supervisor, store: Store) -> None:
    interval = watched_folder.INTERVAL
    job = Job("Watched folder", retry_after=interval, timeout=600)
    supervisor.poll(job, watched_folder.WatchedFolder(store).look_unless_locked, interval, delay=interval)


def _chain_of(store: Store) -> "ChainDesk | None":
    """Return the store's hub, if it has one. The import is late, since PostgreSQL's driver is slow to load."""
    if not store.hub_url:
        return None
    from kiosk.office.chain import ChainDesk
    from kiosk.storage.hub.connection import Hub

    return ChainDesk(store, Hub(store.hub_url))


def _start_syncing(
    supervisor: Supervisor, store: Store, chain: "ChainDesk | None", faults: Callable[[], list[str] | None]
) -> None:
    if chain:
        from kiosk.runtime.syncing import start_syncing

        start_syncing(supervisor, store, chain, faults)
        supervisor.at_stop(chain.hub.close)


def _read_scale(scale: ScaleDriver, loop: Loop, worked: Callable[[], None], stop: threading.Event) -> None:
    """Post the scale's readings to the loop until `stop` is set."""
    log = LogOnce("Scale")

    def on_reading(reading: Reading) -> None:
        if disagreement := scale.disagreement(reading):
            log.report(disagreement)
        elif reading.weight is not None:
            log.clear()
        loop.post(Weighed(reading))
        worked()

    def on_lost(cause: str) -> None:
        log.report(cause)
        loop.post(ScaleLost())

    scale.run(on_reading, on_lost, stop)

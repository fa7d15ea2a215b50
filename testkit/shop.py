"""A real store and a running kiosk, whose drivers talk to mock devices over a pseudo-terminal and a socket."""

import time
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal
from unittest.mock import patch

import cv2
import numpy as np

from hardware.cameras.camera import Camera
from hardware.simulators import SimulatedCamera
from kiosk.app import open_devices, running_kiosk
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.view import Stage
from kiosk.storage.pins import set_pin
from testkit.clerk import Clerk
from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import MOCK_PRINTERS
from testkit.mocks.scales import MockScale
from testkit.photos import scan, scene
from testkit.products import PRODUCTS, with_settings

PRICE_DIGITS = slice(7, 12)  # of the test stores' barcode, 23IIIIIPPPPPC
MAX_STALL = 60.0  # seconds for which a busy host may hold up the mock scale


def write_camera_video(path, drawing):
    """Write a video of a drawing on the platter, and return the camera's settings for it.

    Magenta stands for a shopper beside the platter, who must be in no stored photo.
    """
    frame = np.full((720, 1280, 3), (255, 0, 255), np.uint8)
    frame[:, 192:1088] = cv2.resize(scene(drawing), (896, 720))[..., ::-1]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (1280, 720))
    for _ in range(3):
        video.write(frame)
    video.release()
    return {"source": str(path), "platter": [0.17, 0, 0.83, 1]}


class MockShop(ShopperRobot):
    """A shopper at a running kiosk. `scale`, `printer` and `camera` are its devices, and `clerk` is its staff."""

    def __init__(
        self,
        stack,
        make_store,
        folder,
        protocol="st-gs",
        printer="zpl",
        camera=None,
        filmed=False,
        has_model=True,
        products=PRODUCTS,
        before_start=lambda store: None,
        notices_silence=False,
        **sections,
    ):
        """Start the kiosk, which `stack` stops again.

        `camera` names the drawing that the camera sees; with `filmed`, it comes from a video file through OpenCV.
        Only with `notices_silence` does a second without a reading stop selling, since a busy host causes that too.
        Further keywords are sections of the settings, such as `printer_settings={...}`.
        """
        if not notices_silence:
            stack.enter_context(patch("hardware.scales.driver.READING_TIMEOUT", MAX_STALL))
            stack.enter_context(patch("kiosk.selling.machine.READING_TTL", MAX_STALL))
        self.scale = MockScale(protocol)
        self.printer = MOCK_PRINTERS[printer]()
        self.scale_cable = PtyCable(self.scale.exchange, folder / "ttyScale")
        self.printer_cable = TcpCable(self.printer.exchange)
        stack.callback(self.scale_cable.close)
        stack.callback(self.printer_cable.close)
        connect_devices = with_settings(
            store={"second_language": "zh"},
            scale={"port": str(self.scale_cable.path), "protocol": protocol},
            printer={"address": f"127.0.0.1:{self.printer_cable.port}", "language": printer},
            camera=write_camera_video(folder / "camera.avi", camera) if filmed else {},
            screen={"sound": False},
        )
        apply_sections = with_settings(**{name.removesuffix("_settings"): values for name, values in sections.items()})
        self.store = make_store(products=products, edit=lambda text: apply_sections(connect_devices(text)))
        set_pin(self.store, "1234")
        before_start(self.store)
        devices = open_devices(self.store)
        if camera and not filmed:
            self.camera = SimulatedCamera(scene(camera), rate=30)
            devices = replace(devices, camera=Camera(lambda: self.camera, (0, 0, 1, 1)))

        running = stack.enter_context(ExitStack())
        self.stop_kiosk = running.close  # the devices stay
        self.kiosk = running.enter_context(running_kiosk(self.store, devices))
        self.clerk = Clerk(self.kiosk.window)
        super().__init__(self.kiosk.screen)
        running.callback(self.kiosk.window.hide)
        self.kiosk.window.show()
        self.kiosk.window.activateWindow()
        self.wait(lambda view: view.stage is Stage.IDLE)
        if camera and has_model:
            self.wait(lambda _: self.kiosk.inference.recogniser, seconds=120)

    def put(self, kilograms):
        """Put a weight such as "1.236" on the scale. Return the view once it is steady and the camera has answered."""
        self.scale.kilograms = kilograms
        return self.wait(
            lambda view: view.steady and str(view.weight) == kilograms and (view.recognised_at_rest or not view.weight)
        )

    def wait_for_words(self, words):
        self.until(lambda: any(words in text for text in self.texts))

    def pause(self, seconds):
        """Let time pass while the screen keeps running."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def wait_for_label(self):
        self.wait(lambda view: view.stage is Stage.DONE)

    @property
    def totals(self):
        """The total in the barcode of each label that has come out."""
        return [Decimal(scan(label)[PRICE_DIGITS]) / 100 for label in self.printer.labels]

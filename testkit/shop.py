"""A real store and kiosk, on mock devices behind real cables."""

import time
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal

import cv2
import numpy as np

from hardware.cameras.camera import Camera
from hardware.cameras.simulator import SimulatedCamera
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


def write_camera_video(path, drawing):
    """A shopper, in magenta, stands beside the platter."""
    frame = np.full((720, 1280, 3), (255, 0, 255), np.uint8)
    frame[:, 192:1088] = cv2.resize(scene(drawing), (896, 720))[..., ::-1]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (1280, 720))
    for _ in range(3):
        video.write(frame)
    video.release()
    return {"source": str(path), "platter": [0.17, 0, 0.83, 1]}


class MockShop(ShopperRobot):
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
        **sections,
    ):
        """`camera` names the drawing that it sees."""
        self.scale, self.printer = MockScale(protocol), MOCK_PRINTERS[printer]()
        self.scale_cable = PtyCable(self.scale.exchange, folder / "ttyScale")
        self.printer_cable = TcpCable(self.printer.exchange)
        stack.callback(self.scale_cable.close)
        stack.callback(self.printer_cable.close)
        wired = with_settings(
            store={"second_language": "zh"},
            scale={"port": str(self.scale_cable.path), "protocol": protocol},
            printer={"address": f"127.0.0.1:{self.printer_cable.port}", "language": printer},
            camera=write_camera_video(folder / "camera.avi", camera) if filmed else {},
            screen={"sound": False},
        )
        chosen = with_settings(**{name.removesuffix("_settings"): values for name, values in sections.items()})
        self.store = make_store(products=products, edit=lambda text: chosen(wired(text)))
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
        self.scale.kilograms = kilograms
        return self.wait(
            lambda view: view.steady and str(view.weight) == kilograms and (view.recognised_at_rest or not view.weight)
        )

    def wait_for_words(self, words):
        self.until(lambda: any(words in text for text in self.texts))

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def wait_for_label(self):
        self.wait(lambda view: view.stage is Stage.DONE)

    @property
    def totals(self):
        return [Decimal(scan(label)[7:12]) / 100 for label in self.printer.labels]

"""The demo's panel, which works the simulated devices of a running kiosk."""

from contextlib import closing

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from kiosk.app import running_kiosk
from kiosk.demo.goods import load_drawn_goods
from kiosk.demo.simulation import Simulation
from kiosk.demo.store import open_demo_store
from kiosk.demo.window import DemoWindow
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage
from testkit.photos import save_scenes

TOMATO_ROW = 8
TOMATO_CODE = "00109"


@pytest.fixture
def demo(tmp_path, qapp, backbone):
    """Give the demo's window, and a robot at its idle kiosk."""
    with (
        closing(open_demo_store(tmp_path / "demo")) as store,
        closing(Simulation(store, fast=True)) as simulation,
        running_kiosk(store, simulation.devices, "en") as kiosk,
        closing(DemoWindow(kiosk, simulation, load_drawn_goods())) as window,
    ):
        window.show()
        robot = ShopperRobot(kiosk.screen)
        robot.wait(lambda view: kiosk.inference.recogniser and view.stage is Stage.IDLE)
        yield window, robot


def drop(window, path):
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(path)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, files, *buttons))


def click_tomatoes(window, qtbot):
    place = window.goods.visualItemRect(window.goods.item(TOMATO_ROW)).center()
    qtbot.mouseClick(window.goods.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_goods_are_sold_once_there_is_paper_and_their_label_is_shown(demo, qtbot):
    window, robot = demo
    click_tomatoes(window, qtbot)
    assert robot.wait(lambda view: view.recognised_at_rest).suggestions[0].product.name == "番茄"

    window.paper.click()
    robot.wait(lambda view: view.notice is Notice.PAPER_OUT)
    window.paper.click()
    robot.wait(lambda view: view.stage is Stage.CHOOSING)
    robot.choose(TOMATO_CODE)
    robot.wait(lambda view: view.receipt and window.label.source)
    assert window.label.source.size().toTuple() == (464, 320)

    click_tomatoes(window, qtbot)
    robot.wait(lambda view: view.stage is Stage.CHOOSING)  # a new load, with no need to take the old one off
    window.take_off.click()
    robot.wait(lambda view: view.weight == 0 and view.steady)


def test_a_typed_weight_and_a_pulled_cable_reach_the_kiosk(demo):
    window, robot = demo
    window.grams.setValue(20)
    assert robot.wait(lambda view: view.notice).notice is Notice.TOO_LIGHT
    window.cable.click()
    robot.wait(lambda view: view.notice is Notice.SCALE_UNAVAILABLE)


def test_a_dropped_photo_goes_on_the_platter(demo, tmp_path):
    window, robot = demo
    drop(window, tmp_path / "demo/settings.toml")
    assert window.remark.text() == "settings.toml: it is not a picture."
    drop(window, *save_scenes(tmp_path, "strawberry", [0]))
    assert robot.wait(lambda view: view.recognised_at_rest).suggestions[0].product.name == "草莓"

from contextlib import closing

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from kiosk.app import running_kiosk
from kiosk.demo.bench import Bench
from kiosk.demo.goods import drawn_goods
from kiosk.demo.store import open_demo_store
from kiosk.screens.demo_window import DemoWindow
from kiosk.screens.robot import Robot
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage
from tests.helpers import save_scenes


@pytest.fixture
def demo(tmp_path, qapp, backbone):
    with (
        closing(open_demo_store(tmp_path / "demo")) as store,
        closing(Bench(store, hurried=True)) as bench,
        running_kiosk(store, bench.devices, "en") as kiosk,
        closing(DemoWindow(kiosk.window, bench, drawn_goods())) as window,
    ):
        window.show()
        robot = Robot(kiosk.screen)
        robot.wait(lambda view: kiosk.lookout.recogniser and view.stage is Stage.IDLE)
        yield window, robot


def drop(window, path):
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(path)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, files, *buttons))


def test_goods_paper_cable_and_the_label_that_came_out(demo, qtbot):
    window, robot = demo
    tomatoes = window.goods.visualItemRect(window.goods.item(8)).center()
    qtbot.mouseClick(window.goods.viewport(), Qt.MouseButton.LeftButton, pos=tomatoes)
    assert robot.wait(lambda view: view.seen_settled).suggestions[0].product.name == "番茄"

    window.paper.click()
    robot.wait(lambda view: view.notice is Notice.PAPER_OUT)
    window.paper.click()
    robot.wait(lambda view: view.stage is Stage.CHOOSING)
    robot.choose("00109")
    robot.wait(lambda view: view.receipt and window.label.shown)
    assert window.label.shown.size().toTuple() == (464, 320)

    qtbot.mouseClick(window.goods.viewport(), Qt.MouseButton.LeftButton, pos=tomatoes)
    robot.wait(lambda view: view.stage is Stage.CHOOSING)  # a new load, with no need to take the old one off
    window.take_off.click()
    robot.wait(lambda view: view.weight == 0 and view.steady)
    window.grams.setValue(20)
    robot.wait(lambda view: view.notice is Notice.TOO_LIGHT)
    window.cable.click()
    robot.wait(lambda view: view.notice is Notice.SCALE_UNAVAILABLE)


def test_a_dropped_photo_goes_on_the_platter(demo, tmp_path):
    window, robot = demo
    drop(window, tmp_path / "demo/settings.toml")
    assert window.remark.text() == "settings.toml: it is not a picture."
    drop(window, *save_scenes(tmp_path, "strawberry", [0]))
    assert robot.wait(lambda view: view.seen_settled).suggestions[0].product.name == "草莓"

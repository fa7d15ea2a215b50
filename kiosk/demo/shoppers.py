"""Scripted shoppers, who go through the real screens."""

import logging
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from kiosk.app import Kiosk
from kiosk.demo.goods import DemoGoods
from kiosk.demo.simulation import Simulation
from kiosk.errors import UserError
from kiosk.files import is_png
from kiosk.recognition.second_network import SecondNetworkState
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.events import Sale
from kiosk.selling.view import Stage, Suggestion, View
from kiosk.storage.user_files import refuse_store_path, save_user_file

log = logging.getLogger(__name__)

MAX_PICTURED_SHOPPERS = 10  # whose screens and labels are saved
MODEL_LOAD_TIMEOUT = 60
EXTRA_TRIES = 10  # goods with several photos may be readable at a second try
_SAVED_PICTURE = re.compile(r"\d+-(suggestions|done|label)\.png")


@dataclass(frozen=True)
class Purchase:
    """What one shopper put down, was offered, and was charged for."""

    goods_name: str
    suggestions: tuple[Suggestion, ...]
    sale: Sale


def play_shoppers(
    kiosk: Kiosk, simulation: Simulation, stock: list[DemoGoods], count: int, picture_folder: Path
) -> Iterator[Purchase]:
    """Let `count` shoppers buy goods from the stock, and yield each purchase. The first few are saved as pictures."""
    robot = ShopperRobot(kiosk.screen)
    robot.until(lambda: kiosk.inference.recogniser, seconds=MODEL_LOAD_TIMEOUT)
    # They do not wait for a download, but do for a network that is here, so that each run gives the same result.
    robot.until(lambda: kiosk.second_network() is not SecondNetworkState.PREPARING, seconds=MODEL_LOAD_TIMEOUT)
    _prepare_folder(picture_folder)
    first, *others = stock
    queue = cycle([first, *random.Random(2).sample(others, len(others))])

    for number in range(1, count + 1):
        is_pictured = number <= MAX_PICTURED_SHOPPERS
        robot.wait(lambda view: view.steady and view.weight == 0 and view.stage is not Stage.STOPPED)
        goods = _put_first_readable(simulation, islice(queue, len(stock) + EXTRA_TRIES))
        view = _wait_for_suggestions(robot)
        suggestions = view.suggestions
        if is_pictured:
            _save_screenshot(robot, picture_folder / f"{number}-suggestions.png")

        # A shopper with unknown goods takes the first product in sight.
        first_code = suggestions[0].product.code if suggestions else next(iter(view.products))
        robot.choose(goods.code or first_code, goods.pieces)
        view = _wait_for_outcome(robot)
        if view.receipt is None:
            raise UserError(f'Shopper {number} got no label for {goods.name}: "{kiosk.screen.header.heading.text}"')
        if is_pictured and simulation.label:
            _save_screenshot(robot, picture_folder / f"{number}-done.png")
            _save_label(simulation.label, picture_folder / f"{number}-label.png")
        simulation.clear()
        yield Purchase(goods.name, suggestions, view.receipt.sale)


def _put_first_readable(simulation: Simulation, candidates: Iterator[DemoGoods]) -> DemoGoods:
    for goods in candidates:
        try:
            simulation.put(goods)
        except UserError as error:
            log.warning("%s", error)
        else:
            return goods
    raise UserError("None of the photos can be read.")


def _wait_for_suggestions(robot: ShopperRobot) -> View:
    """Wait until the goods are recognised at rest, and dismiss any warning that they are mixed."""
    view = robot.wait(
        lambda view: view.stage in (Stage.CHOOSING, Stage.MIXED) and view.steady and view.recognised_at_rest
    )
    if view.stage is Stage.MIXED:
        robot.tap(robot.screen.mixed.go_on)
        view = robot.wait(lambda view: view.stage is Stage.CHOOSING)
    return view


def _wait_for_outcome(robot: ShopperRobot) -> View:
    """Wait for the receipt or a refusal, and keep the choice if the kiosk questions it."""
    view = robot.wait(lambda view: view.receipt or view.notice or view.question)
    if view.question:
        robot.tap(robot.screen.question.chosen)
        view = robot.wait(lambda view: view.receipt or view.notice)
    return view


def _prepare_folder(folder: Path) -> None:
    """Make the folder, and delete only those files in it that an earlier run saved."""
    refuse_store_path(folder)
    folder.mkdir(exist_ok=True)
    for file in folder.iterdir():
        if _SAVED_PICTURE.fullmatch(file.name) and is_png(file):
            file.unlink()


def _save_screenshot(robot: ShopperRobot, file: Path) -> None:
    robot.wait_for_paint()
    with save_user_file(file, is_png) as temporary:
        if not robot.screen.window().grab().save(str(temporary), "PNG"):
            raise UserError(f"{file} could not be written. The disk may be full.")


def _save_label(label: Image.Image, file: Path) -> None:
    with save_user_file(file, is_png) as temporary:
        label.save(temporary, "PNG")

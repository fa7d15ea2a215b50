"""Scripted shoppers, who go through the real screens."""

import logging
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from kiosk.app import Kiosk
from kiosk.demo.goods import DemoGoods
from kiosk.demo.simulation import Simulation
from kiosk.errors import UserError
from kiosk.files import is_png, refuse_store_path, save_user_file
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.events import Sale
from kiosk.selling.product import Product
from kiosk.selling.view import Stage

log = logging.getLogger(__name__)

PICTURED = 10  # shoppers whose screens and labels are saved
PICTURE_NAME = re.compile(r"\d+-(suggestions|done|label)\.png")


@dataclass(frozen=True)
class Visit:
    goods: str
    offered: list[Product]
    sale: Sale


def play_shoppers(
    kiosk: Kiosk, bench: Simulation, stock: list[DemoGoods], count: int, pictures: Path
) -> Iterator[Visit]:
    robot, window = ShopperRobot(kiosk.screen), kiosk.screen.window()
    robot.wait(lambda _: kiosk.inference.recogniser, seconds=60)
    refuse_store_path(pictures)
    pictures.mkdir(exist_ok=True)
    for old in pictures.iterdir():
        if PICTURE_NAME.fullmatch(old.name) and is_png(old):
            old.unlink()

    def screenshot(file: Path) -> None:
        robot.wait_for_paint()
        with save_user_file(file, is_png) as draft:
            if not window.grab().save(str(draft), "PNG"):
                raise UserError(f"{file} could not be written. The disk may be full.")

    queue = cycle([stock[0], *random.Random(2).sample(stock[1:], len(stock) - 1)])

    for number in range(1, count + 1):
        robot.wait(lambda view: view.steady and view.weight == 0 and view.stage is not Stage.STOPPED)
        goods = _put_next(bench, queue, len(stock))
        view = robot.wait(
            lambda view: view.stage in (Stage.CHOOSING, Stage.MIXED) and view.steady and view.recognised_at_rest
        )
        if view.stage is Stage.MIXED:
            robot.tap(robot.screen.mixed.go_on)
            view = robot.wait(lambda view: view.stage is Stage.CHOOSING)
        offered = [offer.product for offer in view.suggestions]
        if number <= PICTURED:
            screenshot(pictures / f"{number}-suggestions.png")

        robot.choose(goods.code or (offered or list(view.products.values()))[0].code, goods.pieces)
        view = robot.wait(lambda view: view.receipt or view.notice or view.question)
        if view.question:
            robot.tap(kiosk.screen.question.chosen)
            view = robot.wait(lambda view: view.receipt or view.notice)
        if view.receipt is None:
            raise UserError(f'Shopper {number} got no label for {goods.name}: "{kiosk.screen.header.heading.text}"')
        if number <= PICTURED and bench.label:
            screenshot(pictures / f"{number}-done.png")
            with save_user_file(pictures / f"{number}-label.png", is_png) as draft:
                bench.label.save(draft, "PNG")
        bench.clear()
        yield Visit(goods.name, offered, view.receipt.sale)


def _put_next(bench: Simulation, queue: Iterator[DemoGoods], tries: int) -> DemoGoods:
    for _, goods in zip(range(tries + 10), queue, strict=False):
        try:
            bench.put(goods)
        except UserError as error:
            log.warning("%s", error)
        else:
            return goods
    raise UserError("None of the photos can be read.")

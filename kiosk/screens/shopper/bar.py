"""The buttons that are always there, along the bottom."""

from collections.abc import Callable, Mapping
from enum import Enum

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.screens.kit.boxes import across, down, place
from kiosk.screens.kit.buttons import Button, Look
from kiosk.screens.kit.widgets import Panel
from kiosk.screens.shopper.page import Context
from kiosk.selling.view import Stage
from kiosk.wording import language_name


class Way(Enum):
    """Each with its icon."""

    BACK = "back"
    BROWSE = "grid"
    SEARCH = "search"
    NUMBER = "keypad"
    BAG = "bag"
    CONTAINER = "jar"
    LANGUAGE = "globe"
    REACH = "reach"
    CALL = "bell"


class Bar(Panel):
    def __init__(self, parent: QWidget, ways: Mapping[Way, Callable[[], object]]) -> None:
        super().__init__(parent)
        self.buttons = {way: Button(self, ways[way], way.value, size=20, stacked=True) for way in Way if way in ways}
        self.rows = 1

    def present(self, context: Context, opened: Way | None, can_go_back: bool, is_low: bool) -> None:
        view, tr = context.view, context.wording.tr
        sells = view.allows_choosing
        unsure = view.unsure and view.stage is Stage.CHOOSING and not opened
        has_container = bool(view.container_grams)
        # Caption; whether it can be tapped, is on, and is the likely next step.
        states = {
            Way.BACK: (tr("Back"), can_go_back, False, False),
            Way.BROWSE: (tr("All products"), sells, False, False),
            Way.SEARCH: (tr("Search"), sells, False, unsure),
            Way.NUMBER: (tr("Number"), sells, False, False),
            Way.BAG: (
                tr("In a bag"),
                view.takes_tare and sells and not has_container,
                view.in_bag,
                view.sees_bag and not view.has_packaging,
            ),
            Way.CONTAINER: (tr("Container"), sells, has_container, False),
            Way.LANGUAGE: (language_name(context.wording.language), True, False, False),
            Way.REACH: (tr("Raise") if is_low else tr("Lower"), True, is_low, False),
            Way.CALL: (tr("Cancel call") if view.calling else tr("Call staff"), True, False, view.calling),
        }
        for way, button in self.buttons.items():
            caption, enabled, is_on, is_likely = states[way]
            button.set(caption, Look.CHOSEN if is_on or way is opened else Look.HINT if is_likely else Look.PLAIN)
            button.setEnabled(enabled)

    def arrange(self, box: QRect) -> None:
        buttons, gap = list(self.buttons.values()), self.px(8)
        for row, line in zip(
            (buttons[:4], buttons[4:]) if self.rows == 2 else (buttons,),
            down(box, *[1.0] * self.rows, gap=gap),
            strict=True,
        ):
            place(row, across(line, *[1.0] * len(row), gap=gap))

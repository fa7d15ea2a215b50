"""What every page of the shopper's screen works with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from PySide6.QtWidgets import QWidget

from kiosk.catalog.showcase import Showcase
from kiosk.screens.kit.widgets import Panel
from kiosk.selling.events import Event, Offer
from kiosk.selling.product import Product
from kiosk.selling.view import View
from kiosk.wording import Wording


class Catalog(Protocol):
    @property
    def showcase(self) -> Showcase: ...

    def picture_of(self, product: Product) -> Path | None: ...


@dataclass(frozen=True)
class Actions:
    post: Callable[[Event], None]
    choose: Callable[[Offer], None]
    show_look_alikes: Callable[[str], None]
    speak: Callable[[str], None]  # a language
    go_back: Callable[[], None]
    redraw: Callable[[], None]  # after a tap that changed only the screen


@dataclass(frozen=True)
class Context:
    view: View
    wording: Wording
    showcase: Showcase
    picture_of: Callable[[Product], Path | None]


@dataclass(frozen=True)
class Prompt:
    heading: str = ""
    hint: str = ""


class Page(Panel):
    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent)
        self.act = actions
        self.hide()

    def open(self) -> None:
        """Starts afresh."""

    def present(self, context: Context) -> Prompt:
        raise NotImplementedError

    def type(self, character: str) -> bool:
        """False if the page has no use for it."""
        return False

    def enter(self) -> bool:
        return False

"""The pages that only tell: the invitation, a fault, and the finished sale."""

from collections.abc import Callable

from hardware.printers.printer import PrintResult
from kiosk.catalog.pictures import DRAWINGS
from kiosk.screens import theme
from kiosk.screens.context import Context
from kiosk.screens.images import square_image
from kiosk.screens.widgets import Button, Panel, Picture, Text, column, row
from kiosk.selling.notices import Notice
from kiosk.selling.state import Receipt
from kiosk.selling.view import Stage

_STILL_LIFE = ("carrot", "apple", "bok-choy", "banana", "eggplant")


class MessagePage(Panel):
    def __init__(self) -> None:
        self.headline = Text(0.24, bold=True)
        pictures = [Picture() for _ in _STILL_LIFE]
        self._still_life = Panel("", row((None, 1), *((picture, 3) for picture in pictures), (None, 1)))
        for picture, name in zip(pictures, _STILL_LIFE, strict=True):
            picture.set(square_image(DRAWINGS / f"{name}.svg", 256))
        super().__init__("card", column((None, 18), (self._still_life, 30), (self.headline, 38), (None, 14), margin=24))

    def present(self, context: Context) -> None:
        view, tr = context.view, context.wording.tr
        stopped = view.stage is Stage.STOPPED and view.notice
        if stopped:
            self.headline.set(context.wording.notice(stopped), theme.DEEP_AMBER)
        else:
            sayings = {Stage.LOOKING: tr("One moment…"), Stage.PRINTING: tr("Printing…")}
            self.headline.set(sayings.get(view.stage, tr("Put your goods on the scale")), theme.DEEP_GREEN)
        self._still_life.setVisible(not stopped)


class ReceiptPage(Panel):
    def __init__(self, void: Callable[[str], None]) -> None:
        self._sale_id = ""
        self.headline = Text(0.55, theme.GREEN, bold=True)
        self.total = Text(0.72, bold=True)
        self.wrong_item = Button(lambda: void(self._sale_id))
        self._picture = Picture()
        self._name = Text(0.55, bold=True)
        self._figures = Text(0.5, theme.SOFT_INK)
        words = column((self._name, 25), (self._figures, 20), (self.total, 55), gap=0)
        super().__init__(
            "card",
            column(
                (self.headline, 22),
                (row((None, 5), (self._picture, 32), (words, 58), (None, 5)), 60),
                (None, 4),
                (row((None, 1), (self.wrong_item, 1), (None, 1)), 0),
                margin=24,
            ),
        )

    def present(self, context: Context, receipt: Receipt) -> None:
        wording, product, quote = context.wording, receipt.sale.product, receipt.sale.quote
        self._sale_id = receipt.sale_id
        if receipt.result is PrintResult.UNKNOWN:
            self.headline.set(wording.notice(Notice.PRINT_UNKNOWN), theme.DEEP_AMBER)
        else:
            self.headline.set(wording.tr("Take your label"), theme.GREEN)
        picture = context.picture_of(product)
        self._picture.set(square_image(picture, 384) if picture else None)
        self._picture.setVisible(picture is not None)
        self._name.set(wording.names(product)[0])
        self._figures.set(wording.working(product, quote))
        self.total.set(wording.money(quote.total))
        self.wrong_item.set(wording.tr("Wrong item"))
        self.wrong_item.setVisible(context.view.can_void)

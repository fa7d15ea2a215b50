"""Finds the till's barcode layout from one that it accepts, and proves it with a test label."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from kiosk.catalog import cells
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, QuestionPage
from kiosk.screens.staff.editors import DIGIT_KEYS, NumberEditor
from kiosk.screens.staff.navigator import Action
from kiosk.screens.staff.setup.step import Step
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.barcodes import BarcodePattern, find_patterns, validate_barcode
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.staff.parsing import parse_amount

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen


class BarcodeStep(Step):
    def __init__(self, shell: "StaffScreen", next_step: Callable[[], None]) -> None:
        super().__init__(shell, next_step)
        self._setting = self._digits = self._item = ""

    def refresh(self) -> None:
        tr, barcodes = self.localizer.tr, self.office.settings.rules.barcodes
        self.title, self.note = tr("Barcode"), tr("Take a scale label that the till accepts, and tap a row.")
        pieces = barcodes.pieces[0]
        rows = (
            (tr("Weighed goods"), "barcode", barcodes.weighed[0].text),
            (tr("Goods by the piece"), "piece_barcode", tr("not set") if pieces.holds("W") else pieces.text),
            (
                tr("Marked-down goods, if the others carry no price"),
                "markdown_barcode",
                barcodes.marked_down[0].text if barcodes.marked_down else "",
            ),
        )
        self.show_list([ListItem(title, text, partial(self._ask_digits, setting)) for title, setting, text in rows])
        self.set_actions(self.onwards())

    def _ask_digits(self, setting: str) -> None:
        def read(typed: str) -> str:
            return validate_barcode(cells.parse_code(typed))

        self._setting, tr = setting, self.localizer.tr
        self.shell.open(
            NumberEditor(self.shell, tr("The digits under its bars"), read, self._ask_item, layout=DIGIT_KEYS)
        )

    def _ask_item(self, digits: str) -> None:
        self._digits, tr = digits, self.localizer.tr
        self.shell.open(
            NumberEditor(
                self.shell, tr("Its item number at the till"), cells.parse_code, self._ask_kind, layout=DIGIT_KEYS
            )
        )

    def _ask_kind(self, item: str) -> None:
        self._item, tr, rules = item, self.localizer.tr, self.office.settings.rules
        kinds = [(tr("Its total price"), "P", rules.currency_decimals)]
        if self._setting == "barcode":
            kinds.append((tr("Its weight, in {unit}", unit=rules.unit), "W", DISPLAY_DECIMALS[rules.unit]))
        elif self._setting == "piece_barcode":
            kinds.append((tr("Its count"), "N", 0))
        options = [ListItem(kind[0], on_tap=partial(self._ask_amount, *kind)) for kind in kinds]
        self.shell.open(ChoicePage(self.shell, self._digits, options, tr("What do its last digits hold?")))

    def _ask_amount(self, title: str, letter: str, decimals: int) -> None:
        def read(typed: str) -> list[BarcodePattern]:
            amount: Decimal = parse_amount(typed)
            found = find_patterns(self._digits, self._item, letter, amount, decimals)
            unwanted = "N" if self._setting == "barcode" else "W"
            return [each for each in found if not each.has_field(unwanted)] or found

        self.shell.open(NumberEditor(self.shell, title, read, self._try, note=self._digits))

    def _try(self, patterns: list[BarcodePattern]) -> None:
        shell, tr = self.shell, self.localizer.tr
        if not patterns:
            shell.tell(tr("No other layout fits. Try a label of another item."), is_trouble=True)
            return
        pattern, *others = patterns

        def ask(expected: str) -> None:
            keep = partial(self.save, {"label": {self._setting: pattern.text}})
            answers = Action(tr("No"), partial(self._try, others)), Action(tr("Yes"), keep, ButtonStyle.PRIMARY)
            question = (
                f"{tr('Scan the test label at the till.')}\n{self.localizer.translate(expected)}\n{tr('Does it?')}"
            )
            shell.open(page := QuestionPage(shell, pattern.text, question, *answers))
            page.idle_timeout = self.idle_timeout

        shell.work(partial(self.installer.try_barcode, pattern, self._item, self._setting == "piece_barcode"), ask)

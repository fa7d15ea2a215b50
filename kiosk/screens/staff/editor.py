"""Types one value by touch: a number on a keypad, or text with accents and Chinese characters."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QRect

from kiosk.errors import UserError
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, place
from kiosk.screens.kit.buttons import CARET, ERASE, SHIFT, Button, Keys, Look
from kiosk.screens.kit.widgets import Text
from kiosk.screens.staff.page import Action, StaffPage

if TYPE_CHECKING:
    from kiosk.catalog.pinyin_input import PinyinInput
    from kiosk.screens.staff.screen import StaffScreen

LONGEST = 200
DIGITS = ("123", "456", "789", "00" + ERASE)
DECIMAL = ("123", "456", "789", ".0" + ERASE)
CLOCK = ("123", "456", "789", ":0" + ERASE)
DATE = ("123", "456", "789", "-0" + ERASE)
REDUCTION = ("123%", "456折", "789.", "000" + ERASE)
_LETTERS = ("1234567890", "qwertyuiop", "asdfghjkl-", f"{SHIFT}zxcvbnm{ERASE}{ERASE}", "#,      ./")
_SYMBOLS = ("1234567890", "!?'\"()&+%:", "@*=_;°€¥£$", f"，。、（）：·~{ERASE}{ERASE}", "#,      ./")
_ACCENTED = {
    "a": "äàáâãåæą", "c": "çćč", "e": "éèêëę", "g": "ğ", "i": "íîïìı", "l": "ł", "n": "ñń",
    "o": "öóôòõøœ", "s": "ßśşš", "u": "üúùû", "y": "ÿý", "z": "żźž",
}  # fmt: skip
_SLOTS = 8


class NumberEditor(StaffPage):
    def __init__(
        self,
        shell: "StaffScreen",
        title: str,
        read: Callable[[str], Any],
        done: Callable[[Any], object],
        text: str = "",
        note: str = "",
        rows: tuple[str, ...] = DECIMAL,
        is_secret: bool = False,
    ) -> None:
        """`read` raises ValueError for what cannot be taken, and the page then stays."""
        super().__init__(shell)
        self.title, self.note, self.text = title, note, text
        self.display = Text(self, 52, bold=True, fill=theme.CARD)
        self.keys = Keys(self, shell.typed, 34)
        self._read, self._done, self._rows, self._is_secret = read, done, rows, is_secret
        self._is_selected = bool(text)  # the first key replaces it

    def refresh(self) -> None:
        self.display.set(
            "●" * len(self.text) if self._is_secret else self.text, theme.SOFT_INK if self._is_selected else theme.INK
        )
        self.keys.set(self._rows)
        self.keys.translate(self.wording)
        self.offer(Action(self.wording.tr("Done"), self.finish, Look.MAIN, "check"))

    def type(self, character: str) -> None:
        kept, self._is_selected = "" if self._is_selected else self.text, False
        self.text = kept[:-1] if character == ERASE else (kept + character)[:LONGEST]
        self.shell.redraw()

    def finish(self) -> None:
        try:
            value = self._read(self.text.strip())
        except (ValueError, UserError) as error:
            self._is_selected = not isinstance(self, TextEditor)
            self.shell.tell(error, is_trouble=True)
        else:
            self.shell.close_then(partial(self._done, value))

    def lay_out(self, box: QRect) -> None:
        room = centred(box, self.px(520), self.px(600))
        place((self.display, self.keys), down(room, self.px(90), 1.0, gap=self.px(10)))


class TextEditor(NumberEditor):
    def __init__(
        self,
        shell: "StaffScreen",
        title: str,
        read: Callable[[str], Any],
        done: Callable[[Any], object],
        text: str = "",
        note: str = "",
    ) -> None:
        super().__init__(shell, title, read, done, text, note, _LETTERS)
        self.choices = [Button(self, partial(self._pick, slot), look=Look.CHOSEN, size=30) for slot in range(_SLOTS)]
        self.more = Button(self, self._show_more, "next", size=0)
        self.more.repeats = True
        self._is_selected, self._is_shifted = False, False
        self._pinyin: PinyinInput | None = None
        self._spelled = ""  # pinyin that is not yet characters
        self._offered: list[tuple[str, int]] = []  # each with how many typed characters it replaces
        self._first = 0

    def refresh(self) -> None:
        tr = self.wording.tr
        self.display.set(f"{self.text[-60:]}{self._spelled}{CARET}")
        self.keys.set(tuple(row.upper() for row in self._rows) if self._is_shifted else self._rows)
        self.keys.translate(self.wording)
        if self._pinyin and self._spelled:
            self._offered = self._pinyin.candidates(self._spelled)
        else:
            last = self.text[-1:]
            accented = _ACCENTED.get(last.lower(), "")
            self._offered = [(each.upper() if last.isupper() and each != "ß" else each, 1) for each in accented]
        for slot, button in enumerate(self.choices, self._first):
            button.setVisible(slot < len(self._offered))
            button.set(self._offered[slot][0] if slot < len(self._offered) else "")
        self.more.set(tr("More"))
        self.more.setVisible(len(self._offered) > _SLOTS)
        self.offer(
            Action(tr("Clear"), self._clear),
            Action("拼音", self._toggle_pinyin, Look.CHOSEN if self._pinyin else Look.PLAIN),
            Action(tr("Done"), self.finish, Look.MAIN, "check"),
        )

    def type(self, character: str) -> None:
        first, self._first = self._first, 0
        if character == SHIFT:
            self._is_shifted = not self._is_shifted
        elif character == "#":
            self._rows, self._is_shifted = _SYMBOLS if self._rows is _LETTERS else _LETTERS, False
        elif self._pinyin and "a" <= character <= "z":
            self._spelled = (self._spelled + character)[:30]
        elif self._spelled and character == ERASE:
            self._spelled = self._spelled[:-1]
        elif self._spelled and character == " " and self._offered:
            self._pick(first)
        else:
            self.text, self._spelled, self._is_shifted = self.text + self._spelled, "", False
            super().type(character)
        self.shell.redraw()

    def finish(self) -> None:
        self.text, self._spelled = self.text + self._spelled, ""
        super().finish()

    def lay_out(self, box: QRect) -> None:
        gap, room = self.px(8), centred(box, box.width(), self.px(680))
        display, choices, keys = down(room, self.px(76), theme.finger(self, 64), 1.0, gap=gap)
        place((self.display, self.keys), (display, keys))
        place((*self.choices, self.more), across(choices, *[1.0] * _SLOTS, theme.finger(self, 64), gap=gap))

    def _pick(self, slot: int) -> None:
        chosen, replaced = self._offered[self._first + slot]
        if self._spelled:
            self.text, self._spelled = self.text + chosen, self._spelled[replaced:]
        else:
            self.text = self.text[:-replaced] + chosen
        self._first = 0
        self.shell.redraw()

    def _show_more(self) -> None:
        self._first = (self._first + _SLOTS) * (self._first + _SLOTS < len(self._offered))
        self.shell.redraw()

    def _clear(self) -> None:
        self.text = self._spelled = ""
        self.shell.redraw()

    def _toggle_pinyin(self) -> None:
        def load() -> "PinyinInput":
            from kiosk.catalog.pinyin_input import PinyinInput

            return PinyinInput(
                word for each in self.office.snapshot.products.values() for word in (each.name, each.category)
            )

        if self._pinyin:
            self._pinyin, self._spelled = None, ""
            self.shell.redraw()
        else:
            self.shell.work(load, partial(setattr, self, "_pinyin"))

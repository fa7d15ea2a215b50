"""The pages on which staff type one value by touch: a number, or text with accents and Chinese characters."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QRect

from kiosk.errors import UserError
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import CARET, ERASE, SHIFT, Button, ButtonStyle, Keyboard
from kiosk.screens.widgets.display import Text
from kiosk.staff.permissions import Permission

if TYPE_CHECKING:  # its dictionary is slow to load
    from kiosk.catalog.pinyin_input import PinyinInput

MAX_TEXT_LENGTH = 200
MAX_SHOWN_LENGTH = 60
MAX_PINYIN_LENGTH = 30
CANDIDATE_BUTTONS = 8

# Keyboard layouts, a string for each row. A repeated character makes one wide key.
DIGIT_KEYS = ("123", "456", "789", "00" + ERASE)
DECIMAL_KEYS = ("123", "456", "789", ".0" + ERASE)
TIME_KEYS = ("123", "456", "789", ":0" + ERASE)
DATE_KEYS = ("123", "456", "789", "-0" + ERASE)
REDUCTION_KEYS = ("123%", "456折", "789.", "000" + ERASE)
_LETTER_KEYS = ("1234567890", "qwertyuiop", "asdfghjkl-", f"{SHIFT}zxcvbnm{ERASE}{ERASE}", "#,      ./")
_SYMBOL_KEYS = ("1234567890", "!?'\"()&+%:", "@*=_;°€¥£$", f"，。、（）：·~{ERASE}{ERASE}", "#,      ./")
_SWITCH_LAYOUT = "#"

_ACCENTED = {
    "a": "äàáâãåæą", "c": "çćč", "e": "éèêëę", "g": "ğ", "i": "íîïìı", "l": "ł", "n": "ñń",
    "o": "öóôòõøœ", "s": "ßśşš", "u": "üúùû", "y": "ÿý", "z": "żźž",
}  # fmt: skip


class NumberEditor(StaffPage):
    """A keypad under a display.

    On "Done", `parse` reads the text. If it raises ValueError or UserError, the page stays and shows why. Otherwise the
    page closes, and `on_done` is called with the value.
    """

    def __init__(
        self,
        navigator: Navigator,
        title: str,
        parse: Callable[[str], Any],
        on_done: Callable[[Any], object],
        text: str = "",
        note: str = "",
        layout: tuple[str, ...] = DECIMAL_KEYS,
        is_secret: bool = False,
    ) -> None:
        super().__init__(navigator)
        self.title = title
        self.note = note
        self.text = text
        self.display = Text(self, 52, bold=True, fill=theme.CARD)
        self.keys = Keyboard(self, navigator.type_character, 34)
        self._parse = parse
        self._on_done = on_done
        self._layout = layout
        self._is_secret = is_secret
        self._is_selected = False  # if so, the next key replaces the text
        if text:
            self._select_text()

    def refresh(self) -> None:
        shown = "●" * len(self.text) if self._is_secret else self.text
        self.display.set(shown, theme.SOFT_INK if self._is_selected else theme.INK)
        self.keys.set(self._layout)
        self.keys.translate(self.localizer)
        self.set_actions(Action(self.localizer.tr("Done"), self.finish, ButtonStyle.PRIMARY, "check"))

    def on_character(self, character: str) -> None:
        if self._is_selected:
            self.text = ""
            self._is_selected = False
        if character == ERASE:
            self.text = self.text[:-1]
        else:
            self.text = (self.text + character)[:MAX_TEXT_LENGTH]
        self.navigator.redraw()

    def finish(self) -> None:
        try:
            value = self._parse(self.text.strip())
        except (ValueError, UserError) as error:
            self._select_text()
            self.navigator.show_error(error)
        else:
            self.navigator.close_then(partial(self._on_done, value))

    def lay_out(self, box: QRect) -> None:
        room = centred(box, self.px(520), self.px(600))
        place((self.display, self.keys), split_rows(room, self.px(90), 1.0, gap=self.px(10)))

    def _select_text(self) -> None:
        self._is_selected = True


class TextEditor(NumberEditor):
    """A full keyboard. Above it are candidates: the last letter with accents, or characters for typed pinyin."""

    def __init__(
        self,
        navigator: Navigator,
        title: str,
        parse: Callable[[str], Any],
        on_done: Callable[[Any], object],
        text: str = "",
        note: str = "",
    ) -> None:
        super().__init__(navigator, title, parse, on_done, text=text, note=note, layout=_LETTER_KEYS)
        self.candidate_buttons = [
            Button(self, partial(self._pick_candidate, slot), style=ButtonStyle.SELECTED, size=30)
            for slot in range(CANDIDATE_BUTTONS)
        ]
        self.more = Button(self, self._show_more_candidates, "next", size=0)
        self.more.allows_double_tap = True
        self._is_shifted = False
        self._pinyin_input: PinyinInput | None = None
        self._pending_pinyin = ""  # typed, but not yet turned into characters
        self._candidates: list[tuple[str, int]] = []  # each with how many typed characters it replaces
        self._first_candidate = 0  # the one on the first button

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.display.set(f"{self.text[-MAX_SHOWN_LENGTH:]}{self._pending_pinyin}{CARET}")
        self.keys.set(tuple(row.upper() for row in self._layout) if self._is_shifted else self._layout)
        self.keys.translate(self.localizer)
        self._candidates = self._find_candidates()
        for index, button in enumerate(self.candidate_buttons, self._first_candidate):
            has_candidate = index < len(self._candidates)
            button.setVisible(has_candidate)
            button.set(self._candidates[index][0] if has_candidate else "")
        self.more.set(tr("More"))
        self.more.setVisible(len(self._candidates) > CANDIDATE_BUTTONS)
        self.set_actions(
            Action(tr("Clear"), self._clear),
            Action("拼音", self._toggle_pinyin, ButtonStyle.SELECTED if self._pinyin_input else ButtonStyle.PLAIN),
            Action(tr("Done"), self.finish, ButtonStyle.PRIMARY, "check"),
        )

    def on_character(self, character: str) -> None:
        first_shown = self._first_candidate
        self._first_candidate = 0
        if character == SHIFT:
            self._is_shifted = not self._is_shifted
        elif character == _SWITCH_LAYOUT:
            self._layout = _SYMBOL_KEYS if self._layout is _LETTER_KEYS else _LETTER_KEYS
            self._is_shifted = False
        elif self._pinyin_input and "a" <= character <= "z":
            self._pending_pinyin = (self._pending_pinyin + character)[:MAX_PINYIN_LENGTH]
        elif self._pending_pinyin and character == ERASE:
            self._pending_pinyin = self._pending_pinyin[:-1]
        elif self._pending_pinyin and character == " " and self._candidates:
            self._pick_candidate(first_shown)
        else:
            self._keep_pinyin_as_letters()
            self._is_shifted = False
            super().on_character(character)
        self.navigator.redraw()

    def finish(self) -> None:
        self._keep_pinyin_as_letters()
        super().finish()

    def lay_out(self, box: QRect) -> None:
        gap = self.px(8)
        room = centred(box, box.width(), self.px(680))
        display, candidates, keys = split_rows(room, self.px(76), theme.touch_size(self, 64), 1.0, gap=gap)
        place((self.display, self.keys), (display, keys))
        cells = split_columns(candidates, *[1.0] * CANDIDATE_BUTTONS, theme.touch_size(self, 64), gap=gap)
        place((*self.candidate_buttons, self.more), cells)

    def _select_text(self) -> None:
        """Leave the text unselected, as staff usually correct a name and do not type it all again."""

    def _find_candidates(self) -> list[tuple[str, int]]:
        if self._pinyin_input and self._pending_pinyin:
            return self._pinyin_input.candidates(self._pending_pinyin)
        last_letter = self.text[-1:]
        letters = list(_ACCENTED.get(last_letter.lower(), ""))
        if last_letter.isupper():
            letters = [letter if letter == "ß" else letter.upper() for letter in letters]  # its capital is two letters
        return [(letter, 1) for letter in letters]

    def _pick_candidate(self, slot: int) -> None:
        chosen, replaced_count = self._candidates[self._first_candidate + slot]
        if self._pending_pinyin:
            self.text += chosen
            self._pending_pinyin = self._pending_pinyin[replaced_count:]
        else:
            self.text = self.text[:-replaced_count] + chosen
        self._first_candidate = 0
        self.navigator.redraw()

    def _show_more_candidates(self) -> None:
        self._first_candidate += CANDIDATE_BUTTONS
        if self._first_candidate >= len(self._candidates):
            self._first_candidate = 0
        self.navigator.redraw()

    def _keep_pinyin_as_letters(self) -> None:
        self.text += self._pending_pinyin
        self._pending_pinyin = ""

    def _clear(self) -> None:
        self.text = ""
        self._pending_pinyin = ""
        self.navigator.redraw()

    def _toggle_pinyin(self) -> None:
        if self._pinyin_input:
            self._pinyin_input = None
            self._pending_pinyin = ""
            self.navigator.redraw()
        else:
            self.navigator.run(Permission.VIEW_CATALOG, self._load_pinyin_input)

    def _load_pinyin_input(self) -> None:
        from kiosk.catalog.pinyin_input import PinyinInput

        shop_words = []
        for product in self.session.snapshot.products.values():
            shop_words += [product.name, product.category]
        self._pinyin_input = PinyinInput(shop_words)

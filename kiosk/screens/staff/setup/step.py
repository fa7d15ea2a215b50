"""One step of the set-up: a list of settings, each saved as it is changed."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage
from kiosk.screens.staff.navigator import Action
from kiosk.screens.widgets.buttons import ButtonStyle

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen

PATIENCE = 600.0  # cables take a while
Changes = dict[str, dict[str, object]]


class Step(ListPage):
    idle_timeout = PATIENCE

    def __init__(self, shell: "StaffScreen", next_step: Callable[[], None]) -> None:
        super().__init__(shell)
        self.installer, self._next_step = self.office.installer, next_step

    def onwards(self, is_done: bool = True) -> Action:
        tr, tapped = self.localizer.tr, partial(self.shell.close_then, self._next_step)
        return Action(tr("Next"), tapped, ButtonStyle.PRIMARY, "next") if is_done else Action(tr("Skip"), tapped)

    def save(self, changes: Changes) -> None:
        self.shell.work(partial(self.installer.set, **changes))

    def checked(self, section: str, name: str, read: Callable[[str], object] = str) -> Callable[[str], Changes]:
        """For an editor: it keeps what was typed until the settings would take it."""

        def check(typed: str) -> Changes:
            self.installer.with_changes(**(changes := {section: {name: read(typed)}}))
            return changes

        return check

    def choice(self, title: str, section: str, name: str, options: Mapping[str, object]) -> ListItem:
        value = str(getattr(getattr(self.office.settings, section), name))
        entries = [
            ListItem(words, on_tap=partial(self.save, {section: {name: each}})) for words, each in options.items()
        ]
        shown = next((words for words, each in options.items() if str(each) == value), value)
        return ListItem(title, shown, lambda: self.shell.open(ChoicePage(self.shell, title, entries)))

"""The base class of the wizard's steps."""

from collections.abc import Callable, Mapping
from functools import partial

from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage
from kiosk.screens.staff.navigator import Action, Navigator, Result
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.setup.installer import SettingsChanges, preview_settings, save_settings
from kiosk.staff.permissions import Permission

SETUP_IDLE_TIMEOUT = 600.0  # longer than on other pages, as connecting a device takes a while


class WizardStep(ListPage):
    """One step of the set-up: a list of settings, each of which is saved as it is changed."""

    idle_timeout = SETUP_IDLE_TIMEOUT

    def __init__(self, navigator: Navigator, on_next: Callable[[], None]) -> None:
        super().__init__(navigator)
        self.store = self.session.store
        self._on_next = on_next

    def run(self, job: Callable[[], Result], on_done: Callable[[Result], object] | None = None) -> None:
        """Run a job on the worker thread, if the person may set up the store."""
        self.navigator.run(Permission.SET_UP, job, on_done)

    def save(self, changes: SettingsChanges, then: Callable[[], object] = lambda: None) -> None:
        """Save changes to the settings, and call `then` if that worked."""
        self.run(partial(save_settings, self.store, changes), lambda _result: then())

    def next_action(self, is_done: bool = True) -> Action:
        """Return the button that leads on, which says "Skip" until the step is done."""
        tr = self.localizer.tr
        go_on = partial(self.navigator.close_then, self._on_next)
        if is_done:
            return Action(tr("Next"), go_on, ButtonStyle.PRIMARY, icon="next")
        return Action(tr("Skip"), go_on)

    def setting_parser(
        self, section: str, name: str, parse: Callable[[str], object] = str
    ) -> Callable[[str], SettingsChanges]:
        """Return an editor's parser for one setting. It refuses any value that the settings would refuse."""

        def parse_setting(typed: str) -> SettingsChanges:
            changes = {section: {name: parse(typed)}}
            preview_settings(self.store, changes)
            return changes

        return parse_setting

    def choice_item(self, title: str, section: str, name: str, options: Mapping[str, object]) -> ListItem:
        """Return a row that shows a setting, and offers its `options`, which map captions to values."""
        current = str(getattr(getattr(self.session.settings, section), name))
        captions = {str(value): caption for caption, value in options.items()}
        items = [
            ListItem(caption, on_tap=partial(self.save, {section: {name: value}})) for caption, value in options.items()
        ]
        return ListItem(title, captions.get(current, current), on_tap=partial(self.open_choice, title, items))

    def open_choice(self, title: str, options: list[ListItem], note: str = "") -> None:
        self.navigator.open(ChoicePage(self.navigator, title, options, note))

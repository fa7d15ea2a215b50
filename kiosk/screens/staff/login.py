"""The pages for logging in, for choosing a PIN, and for managing who has one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.messages import _
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage, QuestionPage, split_longer_side
from kiosk.screens.staff.editors import DIGIT_KEYS, NumberEditor, TextEditor
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.widgets.buttons import Button, ButtonStyle
from kiosk.screens.widgets.scroller import Scroller
from kiosk.staff.parsing import parse_name, parse_pin
from kiosk.staff.permissions import Permission
from kiosk.storage.pins import Person, Role, read_people, remove_person, set_pin


class LoginPage(NumberEditor):
    """Asks for a PIN, and for a name if several people have one."""

    idle_timeout = 20.0  # then the kiosk goes back to the shoppers

    def __init__(self, navigator: Navigator) -> None:
        super().__init__(navigator, title="", parse=str, on_done=str, layout=DIGIT_KEYS, is_secret=True)
        self._names = [person.name for person in read_people(self.session.store)]
        self._chosen_name = self._names[0] if len(self._names) == 1 else ""
        self._name_buttons = Scroller(self, self._make_name_button, 260, 76)
        self._name_buttons.setVisible(len(self._names) > 1)

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Staff")
        self.note = tr("Enter your PIN.") if self._chosen_name else tr("Tap your name, and enter your PIN.")
        super().refresh()
        self._name_buttons.show_items(self.localizer, len(self._names), self._bind_name_button)

    def finish(self) -> None:
        if self._chosen_name and self.text:
            pin = self.text
            self.text = ""
            self.navigator.log_in(partial(self.session.log_in, self._chosen_name, pin))

    def lay_out(self, box: QRect) -> None:
        if len(self._names) > 1:
            names, box = split_longer_side(box, 0.8, 1.0, gap=self.px(20))
            self._name_buttons.setGeometry(names)
            done = self.buttons[0]
            done.move(box.center().x() - done.width() // 2, done.y())
        super().lay_out(box)

    def _make_name_button(self, parent: QWidget) -> Button:
        def choose() -> None:
            self._chosen_name = button.caption
            self.navigator.redraw()

        button = Button(parent, choose)
        return button

    def _bind_name_button(self, button: Button, index: int) -> None:
        name = self._names[index]
        button.set(name, ButtonStyle.SELECTED if name == self._chosen_name else ButtonStyle.PLAIN)


class FirstPinPage(QuestionPage):
    """Stands in for the login page in a new store, where nobody has a PIN yet."""

    def __init__(self, navigator: Navigator) -> None:
        super().__init__(navigator, title="", question="")

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Welcome to Greengrocer")
        self.text.set(tr("First, choose the manager's PIN."))
        self.set_actions(Action(tr("Next"), partial(_ask_new_pin, self.navigator, self._save), ButtonStyle.PRIMARY))

    def _save(self, pin: str) -> None:
        self.navigator.log_in(partial(self.session.set_first_pin, pin))


def _ask_new_pin(navigator: Navigator, on_done: Callable[[str], object]) -> None:
    """Ask for a new PIN twice."""
    tr = navigator.localizer.tr

    def ask_again(pin: str) -> None:
        def check_same(typed: str) -> str:
            if typed != pin:
                raise ValueError(_("That is not the same PIN."))
            return pin

        title = tr("The same PIN again")
        navigator.open(NumberEditor(navigator, title, check_same, on_done, layout=DIGIT_KEYS, is_secret=True))

    note = tr("A PIN is 4 to 12 digits.")
    navigator.open(
        NumberEditor(navigator, tr("New PIN"), parse_pin, ask_again, note=note, layout=DIGIT_KEYS, is_secret=True)
    )


class PeoplePage(ListPage):
    """Lets a manager add and remove people, and change their roles and PINs."""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("People")
        self.note = tr("Changes are logged under these names.")
        self.show_list(read_people(self.session.store), self._person_item)
        self.set_actions(Action(tr("Add a person"), self._ask_name, ButtonStyle.PRIMARY, "plus"))

    def _person_item(self, person: Person) -> ListItem:
        show = partial(self._show_options, person)
        return ListItem(person.name, value=self._role_name(person.role), on_tap=show, icon="people")

    def _role_name(self, role: Role) -> str:
        return self.localizer.tr("Manager") if role is Role.MANAGER else self.localizer.tr("Staff")

    def _show_options(self, person: Person) -> None:
        tr = self.localizer.tr
        options = [
            ListItem(tr("New PIN"), on_tap=partial(self._ask_pin, person), icon="lock"),
            ListItem(tr("Change role and PIN"), on_tap=partial(self._ask_role, person.name), icon="people"),
            ListItem(tr("Remove"), on_tap=partial(self._remove, person), icon="close"),
        ]
        self.navigator.open(ChoicePage(self.navigator, person.name, options))

    def _ask_name(self) -> None:
        title = self.localizer.tr("The person's name")
        self.navigator.open(TextEditor(self.navigator, title, self._parse_new_name, self._ask_role))

    def _parse_new_name(self, typed: str) -> str:
        name = parse_name(typed)
        if any(person.name == name for person in read_people(self.session.store)):
            raise ValueError(_("Someone has that name already."))
        return name

    def _ask_role(self, name: str) -> None:
        options = [ListItem(self._role_name(role), on_tap=partial(self._ask_pin, Person(name, role))) for role in Role]
        note = self.localizer.tr("Managers also see sales, set up the scale and add people.")
        self.navigator.open(ChoicePage(self.navigator, name, options, note))

    def _ask_pin(self, person: Person) -> None:
        def save(pin: str) -> None:
            self.navigator.run(Permission.MANAGE_PEOPLE, partial(set_pin, self.session.store, pin, person))

        _ask_new_pin(self.navigator, save)

    def _remove(self, person: Person) -> None:
        self.navigator.run(Permission.MANAGE_PEOPLE, partial(remove_person, self.session.store, person.name))

"""A simulated member of staff, who works the staff screens by touch and finds buttons by their captions."""

from kiosk.screens.robot import ScreenRobot
from kiosk.screens.staff.home import HomePage
from kiosk.screens.widgets.buttons import SHIFT, Touchable
from kiosk.screens.widgets.scroller import Scroller

JOB_TIMEOUT = 60  # seconds
SWITCH_LAYOUT = "#"  # the key between letters and symbols


class Clerk(ScreenRobot):
    """Taps and types on a window's staff screen. Captions are given in English, whatever language it shows."""

    def __init__(self, window):
        super().__init__(window.staff)
        self.window = window
        self.screen = window.staff

    @property
    def page(self):
        return self.screen.page

    @property
    def message(self):
        """The line under the title: a message, an error, or else the page's note."""
        return self.screen.message_line.text

    @property
    def items(self):
        """The list items in sight."""
        return [row.item for row in self.page.rows.cells]

    def sees(self, words):
        """Return whether any text on the screen contains these words."""
        return any(words in text for text in self.texts)

    def wait_for_job(self):
        self.until(lambda: not self.screen.is_busy, JOB_TIMEOUT)

    def tap(self, widget):
        """Tap a widget, and wait for the job that this may start."""
        Touchable.forget_last_tap()  # a person is slower than a double tap
        super().tap(widget)
        self.wait_for_job()

    def find(self, caption):
        """Return the button with this caption, or the row with this title, or None."""
        tr = self.screen.localizer.tr
        wanted = {caption, tr(caption), tr(caption.lower())}
        for widget in self.screen.touchables():
            name = widget.accessibleName()  # a row's is its title, value and remark, with commas between
            first_part = name.split(", ")[0]
            all_but_last_part = name.rsplit(", ", 1)[0]
            if wanted & {name, first_part, all_but_last_part}:
                return widget
        return None

    def press(self, *captions):
        """Tap buttons or rows one after another, scrolling down to each if need be."""
        for caption in captions:
            for scroller in self.page.findChildren(Scroller):
                while not self.find(caption) and scroller.next.isVisible() and scroller.next.isEnabled():
                    self.tap(scroller.next)
            widget = self.find(caption)
            assert widget, f"no {caption} among {self.texts}"
            self.tap(widget)

    def keys(self, text):
        """Type on the page's keyboard."""
        keyboard = getattr(self.page, "keys", None) or self.page.keyboard
        for character in text:
            key = keyboard.keys.get(character.lower())
            is_symbol = key is None or key.isHidden()
            if character.isupper():
                self.type(keyboard, SHIFT)
            self.type(keyboard, f"{SWITCH_LAYOUT}{character}{SWITCH_LAYOUT}" if is_symbol else character)

    def enter(self, *texts):
        """Type each text, and tap "Done" after it."""
        for text in texts:
            self.keys(text)
            self.press("Done")

    def log_in(self, pin="1234", name=None):
        self.window.show_staff()
        if name:
            self.press(name)
        self.enter(pin)

    def home(self):
        """Go back to the menu."""
        while not isinstance(self.page, HomePage):
            self.press("Back")

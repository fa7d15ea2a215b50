"""A finger on the staff screens, which finds things by what they say."""

from kiosk.screens.robot import ScreenRobot
from kiosk.screens.staff.home import HomePage
from kiosk.screens.widgets.buttons import SHIFT, Touchable
from kiosk.screens.widgets.scroller import Scroller


class Clerk(ScreenRobot):
    def __init__(self, window):
        super().__init__(window.staff)
        self.window, self.screen = window, window.staff

    @property
    def page(self):
        return self.screen.page

    @property
    def message(self):
        return self.screen.message_line.text

    def wait_for_job(self):
        self.until(lambda: not self.screen.is_busy, seconds=60)

    def tap(self, widget):
        Touchable.forget_last_tap()  # a person is slower than a double tap
        super().tap(widget)
        self.wait_for_job()

    def find(self, words):
        wanted = {words, self.screen.localizer.tr(words), self.screen.localizer.tr(words.lower())}
        named = ((each, each.accessibleName()) for each in self.screen.touchables())
        return next(
            (each for each, name in named if wanted & {name, name.split(", ")[0], *name.rsplit(", ", 1)[:1]}), None
        )

    def press(self, *buttons):
        for words in buttons:
            for scroller in self.page.findChildren(Scroller):
                while not self.find(words) and scroller.next.isVisible() and scroller.next.isEnabled():
                    self.tap(scroller.next)
            assert self.find(words), f"no {words} among {self.texts}"
            self.tap(self.find(words))

    def keys(self, text):
        keyboard = getattr(self.page, "keys", None) or self.page.keyboard
        for character in text:
            is_symbol = character.lower() not in keyboard.keys or keyboard.keys[character.lower()].isHidden()
            self.type(keyboard, SHIFT * character.isupper() + (f"#{character}#" if is_symbol else character))

    def enter(self, *texts):
        for text in texts:
            self.keys(text)
            self.press("Done")

    def log_in(self, pin="1234", name=None):
        self.window.show_staff()
        self.press(*filter(None, [name]))
        self.enter(pin)

    def home(self):
        while not isinstance(self.page, HomePage):
            self.press("Back")

"""The page on which staff correct the store's date and time."""

from datetime import date, datetime, time
from functools import partial

from kiosk.office.clock import later_sale, pc_time, set_time
from kiosk.office.entries import read_clock, read_date
from kiosk.screens.staff.editor import DATE_KEYS, TIME_KEYS, NumberEditor
from kiosk.screens.staff.page import Entry, ListPage, confirm
from kiosk.staff.permissions import Permission
from kiosk.storage.alerts import AlertKind


class ClockPage(ListPage):
    """Offers the store's time, the PC's, or one that staff type."""

    def refresh(self) -> None:
        store = self.session.store
        tr = self.wording.tr
        self.title = tr("Date and time")
        self.note = tr("Labels, prices, markdowns and backups follow the scale's time. Tap the one that is right.")
        store_time = self.wording.moment(store.now())
        system_time = self.wording.moment(pc_time(store))
        self.show_list(
            [
                Entry(tr("The scale's time"), store_time, tapped=lambda: self._confirm(store.now()), icon="scale"),
                Entry(tr("The PC's clock"), system_time, tapped=lambda: self._confirm(None), icon="clock"),
                Entry(tr("Another date and time"), tapped=self._ask_date, icon="keypad"),
            ]
        )

    def poll(self) -> bool:
        return True  # time passes

    def _ask_date(self) -> None:
        title = self.wording.tr("Today's date")
        note = self.wording.tr("Year, month and day, as in 2030-01-31.")
        self.navigator.open(NumberEditor(self.navigator, title, read_date, self._ask_time, note=note, rows=DATE_KEYS))

    def _ask_time(self, day: date) -> None:
        def on_typed(time_of_day: time) -> None:
            self._confirm(datetime.combine(day, time_of_day, self.session.settings.store.time_zone))

        title = self.wording.tr("The time now")
        self.navigator.open(NumberEditor(self.navigator, title, read_clock, on_typed, rows=TIME_KEYS))

    def _confirm(self, new_time: datetime | None) -> None:
        """Ask before setting the time, and warn if the last sale is later. None stands for the PC's time."""
        tr = self.wording.tr
        shown_time = new_time or pc_time(self.session.store)

        def ask(last_sale: datetime | None) -> None:
            question = tr("Is it now {time}?", time=self.wording.moment(shown_time))
            if last_sale:
                question += " " + tr("The last label is dated later: {time}.", time=self.wording.moment(last_sale))
            confirm(self.navigator, self.title, question, partial(self._save, new_time))

        self.navigator.run(Permission.SET_TIME, partial(later_sale, self.session.store, shown_time), ask)

    def _save(self, new_time: datetime | None) -> None:
        navigator = self.navigator

        def on_saved(_result: None) -> None:
            navigator.alerts = [
                alert for alert in navigator.alerts if alert.scale or alert.kind != AlertKind.WRONG_CLOCK
            ]
            navigator.show_message(self.wording.tr("The time is set."))

        navigator.run(
            Permission.SET_TIME, partial(set_time, self.session.store, new_time, self.session.author), on_saved
        )

"""The page on which staff correct the store's date and time."""

from datetime import date, datetime, time
from functools import partial

from kiosk.screens.staff.common_pages import ListItem, ListPage, confirm
from kiosk.screens.staff.editors import DATE_KEYS, TIME_KEYS, NumberEditor
from kiosk.setup.clock import find_later_sale, pc_time, set_time
from kiosk.staff.parsing import parse_date, parse_time
from kiosk.staff.permissions import Permission
from kiosk.storage.alerts import AlertKind


class ClockPage(ListPage):
    """Offers the store's time, the PC's, or one that staff type."""

    def refresh(self) -> None:
        store = self.session.store
        tr = self.localizer.tr
        self.title = tr("Date and time")
        self.note = tr("Labels, prices, markdowns and backups follow the scale's time. Tap the one that is right.")
        store_time = self.localizer.date_and_time(store.now())
        system_time = self.localizer.date_and_time(pc_time(store))
        self.show_list(
            [
                ListItem(tr("The scale's time"), store_time, on_tap=lambda: self._confirm(store.now()), icon="scale"),
                ListItem(tr("The PC's clock"), system_time, on_tap=lambda: self._confirm(None), icon="clock"),
                ListItem(tr("Another date and time"), on_tap=self._ask_date, icon="keypad"),
            ]
        )

    def poll(self) -> bool:
        return True  # time passes

    def _ask_date(self) -> None:
        title = self.localizer.tr("Today's date")
        note = self.localizer.tr("Year, month and day, as in 2030-01-31.")
        self.navigator.open(
            NumberEditor(self.navigator, title, parse_date, self._ask_time, note=note, layout=DATE_KEYS)
        )

    def _ask_time(self, day: date) -> None:
        def on_typed(time_of_day: time) -> None:
            self._confirm(datetime.combine(day, time_of_day, self.session.settings.store.time_zone))

        title = self.localizer.tr("The time now")
        self.navigator.open(NumberEditor(self.navigator, title, parse_time, on_typed, layout=TIME_KEYS))

    def _confirm(self, new_time: datetime | None) -> None:
        """Ask before setting the time, and warn if the last sale is later. None stands for the PC's time."""
        tr = self.localizer.tr
        shown_time = new_time or pc_time(self.session.store)

        def ask(last_sale: datetime | None) -> None:
            question = tr("Is it now {time}?", time=self.localizer.date_and_time(shown_time))
            if last_sale:
                question += " " + tr(
                    "The last label is dated later: {time}.", time=self.localizer.date_and_time(last_sale)
                )
            confirm(self.navigator, self.title, question, partial(self._save, new_time))

        self.navigator.run(Permission.SET_TIME, partial(find_later_sale, self.session.store, shown_time), ask)

    def _save(self, new_time: datetime | None) -> None:
        navigator = self.navigator

        def on_saved(_result: None) -> None:
            navigator.alerts = [
                alert for alert in navigator.alerts if alert.scale or alert.kind != AlertKind.WRONG_CLOCK
            ]
            navigator.show_message(self.localizer.tr("The time is set."))

        navigator.run(
            Permission.SET_TIME, partial(set_time, self.session.store, new_time, self.session.author), on_saved
        )

"""The store's date and time, and setting them."""

from datetime import date, datetime, time
from functools import partial

from kiosk.office.entries import read_clock, read_date
from kiosk.screens.kit.buttons import Look
from kiosk.screens.staff.editor import CLOCK, DATE, NumberEditor
from kiosk.screens.staff.page import Action, Entry, ListPage, Question


class ClockPage(ListPage):
    def refresh(self) -> None:
        wording, tr, office = self.wording, self.wording.tr, self.office
        self.title = tr("Date and time")
        self.note = tr("Labels, prices, markdowns and backups follow the scale's time. Tap the one that is right.")
        self.show_list(
            [
                Entry(tr("The scale's time"), wording.moment(office.store.now()), self._keep, icon="scale"),
                Entry(tr("The PC's clock"), wording.moment(office.pc_time()), partial(self._set, None), icon="clock"),
                Entry(tr("Another date and time"), tapped=self._ask_date, icon="keypad"),
            ]
        )

    def has_news(self) -> bool:
        return True  # the time passes

    def _keep(self) -> None:
        self._set(self.office.store.now())

    def _ask_date(self) -> None:
        tr = self.wording.tr
        note = tr("Year, month and day, as in 2030-01-31.")
        self.shell.open(NumberEditor(self.shell, tr("Today's date"), read_date, self._ask_clock, "", note, DATE))

    def _ask_clock(self, day: date) -> None:
        def typed(clock: time) -> None:
            self._set(datetime.combine(day, clock, self.office.settings.store.time_zone))

        self.shell.open(NumberEditor(self.shell, self.wording.tr("The time now"), read_clock, typed, rows=CLOCK))

    def _set(self, moment: datetime | None) -> None:
        shell, wording, tr = self.shell, self.wording, self.wording.tr

        def saved(_: object) -> None:
            shell.alerts = [alert for alert in shell.alerts if alert.kind != "wrong_clock" or alert.scale]
            shell.tell(tr("The time is set."))

        def confirm(last_sale: datetime | None) -> None:
            question = tr("Is it now {time}?", time=wording.moment(wanted))
            if last_sale:
                question += " " + tr("The last label is dated later: {time}.", time=wording.moment(last_sale))
            yes = Action(tr("Yes"), partial(shell.work, partial(self.office.set_time, moment), saved), Look.HINT)
            shell.open(Question(shell, self.title, question, Action(tr("No"), lambda: None), yes))

        wanted = moment or self.office.pc_time()
        shell.work(partial(self.office.later_sale, wanted), confirm)

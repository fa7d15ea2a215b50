"""The markdowns that are set, and the form for a new one."""

from datetime import time
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from kiosk.office.entries import read_clock, read_reduction
from kiosk.screens.kit.buttons import Look
from kiosk.screens.staff.editor import CLOCK, REDUCTION, NumberEditor
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage, Question
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.selling.markdowns import Markdown, Target
from kiosk.selling.product import Product
from kiosk.wording import Wording

if TYPE_CHECKING:
    from kiosk.office.markdowns import Step
    from kiosk.screens.staff.screen import StaffScreen

MOST_NAMED = 5


def reduction_text(wording: Wording, reduction: int | Decimal) -> str:
    if isinstance(reduction, Decimal):
        return wording.money(reduction)
    return f"{(100 - reduction) / 10:g}折" if wording.language == "zh" else f"−{reduction}%"


def _end_text(wording: Wording, starts: time, ends: time) -> str:
    if ends == time(0):
        return "24:00"
    return wording.tr("{time} the next day", time=f"{ends:%H:%M}") if ends <= starts else f"{ends:%H:%M}"


class MarkdownsPage(ListPage):
    def refresh(self) -> None:
        shell, tr = self.shell, self.wording.tr
        self.title, self.note = tr("Markdowns"), tr("Where several hold, the shopper gets the lowest price.")
        self.show_list(self.office.snapshot.markdowns, self._entry, tr("Nothing is marked down."))
        self.offer(
            Action(tr("A category"), self._choose_category, icon="plus"),
            Action(
                tr("A product"),
                lambda: shell.open(ProductPicker(shell, tr("Mark down"), self._begin)),
                Look.MAIN,
                "plus",
            ),
        )

    def _entry(self, markdown: Markdown) -> Entry:
        wording, tr, snapshot = self.wording, self.wording.tr, self.office.snapshot
        product = snapshot.products.get(markdown.product or "")
        name = product.name if product else markdown.category or ""
        days = wording.date(markdown.day) if markdown.day else tr("Every day")
        when = f"{days} · {markdown.starts:%H:%M}–{_end_text(wording, markdown.starts, markdown.ends)}"
        end = Action(tr("End it"), partial(self.shell.work, partial(self.office.markdowns.end, markdown)), Look.ALARM)
        ask = partial(Question, self.shell, name, when, Action(tr("Keep it"), lambda: None), end)
        value = reduction_text(wording, markdown.percent or markdown.amount or 0)
        if product and markdown.amount and markdown.fits(product):
            value = wording.price_per(markdown.price_of(self.office.settings.rules, product), product.per)
        picture = snapshot.shelves.pictures.get(markdown.product or "")
        return Entry(name, value, lambda: self.shell.open(ask()), when, "grid", picture, product is not None)

    def _choose_category(self) -> None:
        options = [Entry(each, tapped=partial(self._begin, each)) for each in self.office.snapshot.shelves.categories]
        self.shell.open(Chooser(self.shell, self.wording.tr("Mark down"), options))

    def _begin(self, chosen: Product | str) -> None:
        target = Target(code=chosen.code, per=chosen.per) if isinstance(chosen, Product) else Target(category=chosen)
        self.shell.open(form := MarkdownForm(self.shell, target))
        form.ask_reduction(0, None)


class MarkdownForm(ListPage):
    def __init__(self, shell: "StaffScreen", target: Target) -> None:
        super().__init__(shell, 560)
        self._target = target
        self._steps: list[Step] = []
        self._ends, self._daily = time(0), False

    def refresh(self) -> None:
        wording, tr, target = self.wording, self.wording.tr, self._target
        product = self.office.snapshot.products.get(target.code or "")
        self.title = product.name if product else target.category or ""
        self.note = tr("Now {price}.", price=wording.unit_price(product)) if product else ""
        entries = []
        for at, (starts, reduction) in enumerate(self._steps):
            entries += [
                Entry(tr("From"), f"{starts:%H:%M}" if starts else tr("now"), partial(self._ask_start, at)),
                Entry(tr("Markdown"), reduction_text(wording, reduction), partial(self.ask_reduction, at, starts)),
            ]
        first = (self._steps and self._steps[0][0]) or self.office.store.local(self.office.store.now()).time()
        until = partial(NumberEditor, self.shell, tr("Until"), read_clock, partial(setattr, self, "_ends"), rows=CLOCK)
        entries += [
            Entry(tr("Until"), _end_text(wording, first, self._ends), lambda: self.shell.open(until())),
            Entry(tr("Repeat"), tr("Every day") if self._daily else tr("Once"), self._toggle_daily),
        ]
        self.show_list(entries)
        self.offer(
            Action(tr("Add a step"), partial(self._ask_start, len(self._steps)), icon="plus"),
            Action(tr("Save"), self._save, Look.MAIN, "check", bool(self._steps)),
        )

    def ask_reduction(self, at: int, starts: time | None) -> None:
        def keep(reduction: int | Decimal) -> None:
            self._steps[at : at + 1] = [(starts, reduction)]

        tr, read = self.wording.tr, partial(read_reduction, settings=self.office.settings)
        note = tr("30% takes off thirty percent, as 7折 does. A plain number is the new price.")
        self.shell.open(NumberEditor(self.shell, self.title, read, keep, note=note, rows=REDUCTION))

    def _ask_start(self, at: int) -> None:
        def keep(starts: time | None) -> None:
            if at and starts is None:
                del self._steps[at : at + 1]
            elif at < len(self._steps):
                self._steps[at] = starts, self._steps[at][1]
            else:
                self.ask_reduction(at, starts)

        tr = self.wording.tr
        note = tr("Leave it empty to drop this step.") if at else tr("Leave it empty for now.")
        self.shell.open(
            NumberEditor(
                self.shell, tr("From"), lambda typed: read_clock(typed) if typed else None, keep, "", note, CLOCK
            )
        )

    def _toggle_daily(self) -> None:
        self._daily = not self._daily
        self.shell.redraw()

    def _save(self) -> None:
        shell, tr = self.shell, self.wording.tr

        def saved(left_out: list[Product]) -> None:
            shell.go_back()
            if names := ", ".join(each.name for each in left_out[:MOST_NAMED]):
                shell.tell(
                    tr(
                        "Left out, as their barcode holds no price: {names}",
                        names=names + "…" * bool(left_out[MOST_NAMED:]),
                    ),
                    True,
                )

        shell.work(partial(self.office.markdowns.add, self._target, self._steps, self._ends, self._daily), saved)

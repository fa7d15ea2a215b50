"""The list of markdowns, and the form for a new one."""

from datetime import time
from decimal import Decimal
from functools import partial

from kiosk.i18n import Localizer
from kiosk.screens.staff.common_pages import HALF_WIDTH, ChoicePage, ListItem, ListPage, QuestionPage
from kiosk.screens.staff.editors import REDUCTION_KEYS, TIME_KEYS, NumberEditor
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.markdowns import Markdown, MarkdownTarget
from kiosk.selling.product import Product
from kiosk.staff.markdowns import MarkdownStep, add_markdown
from kiosk.staff.parsing import parse_reduction, parse_time
from kiosk.staff.permissions import Permission
from kiosk.storage.catalog import edit_markdowns

MAX_NAMES_IN_MESSAGE = 5
MIDNIGHT = time(0)


def _format_reduction(localizer: Localizer, reduction: int | Decimal) -> str:
    """Return a new price, or a percentage off. Chinese says how many tenths are left to pay."""
    if isinstance(reduction, Decimal):
        return localizer.money(reduction)
    if localizer.language == "zh":
        return f"{(100 - reduction) / 10:g}折"
    return f"−{reduction}%"


def _format_end(localizer: Localizer, starts: time, ends: time) -> str:
    if ends == MIDNIGHT:
        return "24:00"
    shown = f"{ends:%H:%M}"
    if ends <= starts:
        return localizer.tr("{time} the next day", time=shown)
    return shown


class MarkdownsPage(ListPage):
    """Lists the markdowns that are set. A tap on one offers to end it."""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Markdowns")
        self.note = tr("If several apply, the shopper gets the lowest price.")
        self.show_list(self.session.snapshot.markdowns, self._markdown_item, tr("Nothing is marked down."))
        self.set_actions(
            Action(tr("A category"), self._choose_category, icon="plus"),
            Action(tr("A product"), self._choose_product, ButtonStyle.PRIMARY, "plus"),
        )

    def _markdown_item(self, markdown: Markdown) -> ListItem:
        localizer = self.localizer
        snapshot = self.session.snapshot
        product = snapshot.products.get(markdown.product or "")
        name = product.name if product else markdown.category or ""
        days = localizer.date(markdown.day) if markdown.day else localizer.tr("Every day")
        period = f"{days} · {markdown.starts:%H:%M}–{_format_end(localizer, markdown.starts, markdown.ends)}"
        if product and markdown.amount and markdown.fits(product):
            value = localizer.price_per(markdown.price_of(self.session.settings.rules, product), product.per)
        else:
            value = _format_reduction(localizer, markdown.percent or markdown.amount or 0)
        return ListItem(
            name,
            value=value,
            on_tap=partial(self._ask_to_end, markdown, name, period),
            remark=period,
            icon="grid",
            picture=snapshot.index.pictures.get(markdown.product or ""),
            is_product=product is not None,
        )

    def _ask_to_end(self, markdown: Markdown, name: str, period: str) -> None:
        tr = self.localizer.tr
        keep = Action(tr("Keep it"), lambda: None)
        end = Action(tr("End it"), partial(self._end, markdown), ButtonStyle.ALARM)
        self.navigator.open(QuestionPage(self.navigator, name, period, keep, end))

    def _end(self, markdown: Markdown) -> None:
        job = partial(edit_markdowns, self.session.store, self.session.author, ended=[markdown])
        self.navigator.run(Permission.EDIT_MARKDOWNS, job)

    def _choose_category(self) -> None:
        options = [
            ListItem(category, on_tap=partial(self._open_form, MarkdownTarget(category=category)))
            for category in self.session.snapshot.index.categories
        ]
        self.navigator.open(ChoicePage(self.navigator, self.localizer.tr("Mark down"), options))

    def _choose_product(self) -> None:
        def on_picked(product: Product) -> None:
            self._open_form(MarkdownTarget(code=product.code, per=product.per))

        self.navigator.open(ProductPicker(self.navigator, self.localizer.tr("Mark down"), on_picked))

    def _open_form(self, target: MarkdownTarget) -> None:
        form = MarkdownForm(self.navigator, target)
        self.navigator.open(form)
        form.ask_reduction(index=0, starts=None)


class MarkdownForm(ListPage):
    """Collects a new markdown's steps, its end, and whether it repeats."""

    def __init__(self, navigator: Navigator, target: MarkdownTarget) -> None:
        super().__init__(navigator, HALF_WIDTH)
        self._target = target
        self._steps: list[MarkdownStep] = []
        self._ends = MIDNIGHT
        self._is_daily = False

    def refresh(self) -> None:
        localizer = self.localizer
        tr = localizer.tr
        product = self.session.snapshot.products.get(self._target.code or "")
        self.title = product.name if product else self._target.category or ""
        self.note = tr("Now {price}.", price=localizer.unit_price(product)) if product else ""
        items = []
        for index, step in enumerate(self._steps):
            starts = f"{step.starts:%H:%M}" if step.starts else tr("now")
            reduction = _format_reduction(localizer, step.reduction)
            items.append(ListItem(tr("From"), starts, on_tap=partial(self._ask_start, index)))
            items.append(ListItem(tr("Markdown"), reduction, on_tap=partial(self.ask_reduction, index, step.starts)))
        items.append(
            ListItem(tr("Until"), _format_end(localizer, self._first_start(), self._ends), on_tap=self._ask_end)
        )
        items.append(
            ListItem(tr("Repeat"), tr("Every day") if self._is_daily else tr("Once"), on_tap=self._toggle_daily)
        )
        self.show_list(items)
        self.set_actions(
            Action(tr("Add a step"), partial(self._ask_start, len(self._steps)), icon="plus"),
            Action(tr("Save"), self._save, ButtonStyle.PRIMARY, "check", enabled=bool(self._steps)),
        )

    def ask_reduction(self, index: int, starts: time | None) -> None:
        """Ask for the reduction of a step. An index past the last step adds one."""

        def on_typed(reduction: int | Decimal) -> None:
            if index < len(self._steps):
                self._steps[index] = MarkdownStep(starts, reduction)
            else:
                self._steps.append(MarkdownStep(starts, reduction))

        parse = partial(parse_reduction, settings=self.session.settings)
        note = self.localizer.tr("Type 30% or 7折 to take off thirty percent, or type the new price.")
        self.navigator.open(NumberEditor(self.navigator, self.title, parse, on_typed, note=note, layout=REDUCTION_KEYS))

    def _first_start(self) -> time:
        if self._steps and self._steps[0].starts:
            return self._steps[0].starts
        store = self.session.store
        return store.local(store.now()).time()

    def _ask_start(self, index: int) -> None:
        is_first = index == 0
        is_new = index == len(self._steps)

        def parse(typed: str) -> time | None:
            return parse_time(typed) if typed else None

        def on_typed(starts: time | None) -> None:
            if starts is None and not is_first:
                if not is_new:
                    del self._steps[index]
            elif is_new:
                self.ask_reduction(index, starts)
            else:
                self._steps[index] = self._steps[index]._replace(starts=starts)

        tr = self.localizer.tr
        note = tr("Leave it empty to start now.") if is_first else tr("Leave it empty to remove this step.")
        self.navigator.open(NumberEditor(self.navigator, tr("From"), parse, on_typed, note=note, layout=TIME_KEYS))

    def _ask_end(self) -> None:
        def on_typed(ends: time) -> None:
            self._ends = ends

        self.navigator.open(
            NumberEditor(self.navigator, self.localizer.tr("Until"), parse_time, on_typed, layout=TIME_KEYS)
        )

    def _toggle_daily(self) -> None:
        self._is_daily = not self._is_daily
        self.navigator.redraw()

    def _save(self) -> None:
        session = self.session
        job = partial(
            add_markdown,
            session.store,
            self._target,
            self._steps,
            ends=self._ends,
            daily=self._is_daily,
            author=session.author,
        )
        self.navigator.run(Permission.EDIT_MARKDOWNS, job, self._on_saved)

    def _on_saved(self, left_out: list[Product]) -> None:
        self.navigator.close_page()
        if left_out:
            names = ", ".join(product.name for product in left_out[:MAX_NAMES_IN_MESSAGE])
            if len(left_out) > MAX_NAMES_IN_MESSAGE:
                names += "…"
            self.navigator.show_error(
                self.localizer.tr("Left out, as their barcode holds no price: {names}", names=names)
            )

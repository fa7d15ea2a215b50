"""Shows what a price list would change, and asks what is unclear in it. Nothing is saved before the import."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.catalog import cells
from kiosk.catalog.fields import differences
from kiosk.catalog.lists.layout import REPEATABLE, Answers
from kiosk.catalog.lists.layout import Question as ColumnQuestion
from kiosk.catalog.lists.price_list import Changes, ImportOptions, Problem
from kiosk.catalog.sellable import is_leap
from kiosk.catalog.vocabulary import COLUMN_NAMES, IGNORE
from kiosk.files import readable_path
from kiosk.screens.kit.buttons import Look
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage, Question
from kiosk.screens.staff.product_form import unit_name
from kiosk.selling.product import Product
from kiosk.selling.units import Per

if TYPE_CHECKING:
    from kiosk.office.price_lists import Column, Preview
    from kiosk.screens.staff.screen import StaffScreen

MAX_COLUMNS_ASKED = 3  # a till's export has dozens that do not matter; they are under "Columns"
CELLS_SHOWN = 3

Item = Entry | Problem | Product


def preview_import(shell: "StaffScreen", file: Path) -> None:
    def preview() -> tuple[Path, "Preview"]:
        located = shell.office.price_lists.locate(file)
        return located, shell.office.price_lists.preview(located, Answers(), ImportOptions())

    shell.work(preview, lambda found: shell.open(ImportPage(shell, *found)))


class ImportPage(ListPage):
    def __init__(self, shell: "StaffScreen", file: Path, preview: "Preview") -> None:
        super().__init__(shell)
        self._file = file
        self._preview = preview
        self._answers = Answers()
        self._replace_all = False
        self._accepted: list[Product] = []

    def refresh(self) -> None:
        tr, preview = self.wording.tr, self._preview
        self.title = readable_path(self._file, self.office.settings.store.code_page).name
        items: list[Item]
        if preview.changes:
            items = self._show_changes(preview.changes)
        elif preview.question:
            items = self._show_question(preview.question)
        else:
            self.note = tr("This file cannot be imported.")
            items = [Entry(line.strip(), is_warning=True) for line in self.wording.said(preview.refusal).split("\n")]
        self.show_list(items, self._entry, tr("It changes nothing."))
        self._offer_actions(preview.changes)

    def _offer_actions(self, changes: Changes | None) -> None:
        tr = self.wording.tr
        look = Look.CHOSEN if self._replace_all else Look.PLAIN
        icon = "check" if self._replace_all else ""
        actions = [
            Action(tr("Columns"), self._show_columns, enabled=bool(self._preview.columns)),
            Action(tr("Take absent products off sale"), self._toggle_replace, look, icon),
        ]
        if changes and changes.problems:
            actions.append(Action(tr("Import the rest"), self._confirm_rest, Look.HINT, "check", changes.good_rows > 0))
        else:
            actions.append(Action(tr("Import"), self._apply, Look.MAIN, "check", changes is not None))
        self.offer(*actions)

    def _show_question(self, question: ColumnQuestion) -> list[Item]:
        tr, table = self.wording.tr, question.table
        self.note = self.wording.said(question.cause)
        if question.wanted == IGNORE:
            value = tr("Pass it over")
        else:
            value = tr("This is the {name}", name=self.wording.said(COLUMN_NAMES[question.wanted]))
        items: list[Item] = []
        for at in question.candidates:
            answer = partial(self._name_column, table.key(at), question.wanted)
            items.append(Entry(self._title_of(table.key(at)), value, answer, _first_cells(table.sample(at))))
        return items

    def _show_changes(self, changes: Changes) -> list[Item]:
        tr = self.wording.tr
        counts = {name: len(getattr(changes, name)) for name in ("added", "changed", "unchanged", "withdrawn")}
        self.note = tr(
            "{added} to add, {changed} to change, {unchanged} unchanged, {withdrawn} to take off sale", **counts
        )
        if changes.problems:
            self.note = tr("{count} held back", count=len(changes.problems)) + " · " + self.note

        items: list[Item] = []
        if changes.lacks_unit:
            items.append(Entry(tr("What unit are the prices for?"), "", self._ask_file_unit, icon="warning"))
        for word in changes.unknown_units:
            items.append(Entry(tr('What is the unit "{word}"?', word=word), "", partial(self._ask_unit, word)))
        unknown = [column for column in self._preview.columns if column.meaning is None]
        if len(unknown) <= MAX_COLUMNS_ASKED:
            for column in unknown:
                title = tr('What is the column "{title}"?', title=column.key)
                items.append(Entry(title, "", partial(self._ask_column, column), _first_cells(column.cells)))
        if len(changes.leaps) > 1:
            accept_all = partial(self._confirm_leaps, changes.leaps)
            items.append(
                Entry(tr("Accept all {count} leaps", count=len(changes.leaps)), "", accept_all, icon="warning")
            )
        return [*items, *changes.problems, *changes.changed, *changes.withdrawn, *changes.added]

    def _entry(self, item: Item) -> Entry:
        if isinstance(item, Entry):
            return item
        if isinstance(item, Product):
            return self._product_entry(item)
        if item.leap is None:
            return Entry(self.wording.said(item), is_warning=True)
        return Entry(
            f"{item.leap.code} {item.leap.name}",
            self._old_and_new(item.leap),
            partial(self._confirm_leaps, [item.leap]),
            self.wording.tr("A leap, so the old price stays. Tap to accept it."),
            is_warning=True,
        )

    def _product_entry(self, new: Product) -> Entry:
        wording, tr = self.wording, self.wording.tr
        title = f"{new.code} {new.name}"
        old = self._before(new)
        if not new.on_sale:
            return Entry(title, wording.unit_price(new), remark=tr("off sale"), is_warning=True)
        if old is None:
            return Entry(title, wording.unit_price(new), remark=tr("added"))
        changed = [
            f"{wording.said(name)} {before or '–'} → {after or '–'}" for name, before, after in differences(old, new)
        ]
        leaps = is_leap(old, new.price, new.per)
        remark = ", ".join([tr("An accepted leap"), *changed] if leaps else changed)
        return Entry(title, wording.unit_price(new), remark=remark or tr("on sale"), is_warning=leaps)

    def _before(self, new: Product) -> Product | None:
        changes = self._preview.changes
        return changes.before.get(new.code) if changes else None

    def _old_and_new(self, new: Product) -> str:
        return f"{self.wording.unit_price(self._before(new) or new)} → {self.wording.unit_price(new)}"

    def _title_of(self, key: str) -> str:
        return self.wording.tr("Column {number}", number=key) if key.isdecimal() else key

    def _meanings(self) -> dict[str, str]:
        names = {field: self.wording.said(name) for field, name in COLUMN_NAMES.items()}
        return names | {IGNORE: self.wording.tr("Pass it over")}

    def _show_columns(self) -> None:
        tr, meanings = self.wording.tr, self._meanings()
        meanings |= {"off_sale": meanings["status"]}
        options = []
        for column in self._preview.columns:
            meaning = meanings.get(column.meaning, tr("checked")) if column.meaning else ""
            ask = partial(self._ask_column, column)
            options.append(Entry(self._title_of(column.key), meaning, ask, _first_cells(column.cells)))
        self.shell.open(Chooser(self.shell, tr("Columns"), options, tr("Tap a column to say what it is.")))

    def _ask_column(self, column: "Column") -> None:
        options = [
            Entry(words, tapped=partial(self._confirm_column, column.key, field))
            for field, words in self._meanings().items()
        ]
        self.shell.open(Chooser(self.shell, self._title_of(column.key), options, _first_cells(column.cells)))

    def _confirm_column(self, key: str, field: str) -> None:
        """Ask before one column takes the place of another."""
        others = [column.key for column in self._preview.columns if column.meaning == field and column.key != key]
        if not others or field in (IGNORE, *REPEATABLE):
            self._name_column(key, field)
            return
        question = self.wording.tr(
            'The {name} is now taken from "{old}". Take it from "{new}" instead?',
            name=self._meanings()[field],
            old=self._title_of(others[0]),
            new=self._title_of(key),
        )
        self._confirm(question, partial(self._name_column, key, field))

    def _name_column(self, key: str, field: str) -> None:
        columns = dict(self._answers.columns)
        if field not in (IGNORE, *REPEATABLE):
            # Another sheet may need its own answer for this field.
            here = {column.key for column in self._preview.columns}
            columns = {title: name for title, name in columns.items() if name != field or title not in here}
        self._look_again(replace(self._answers, columns=columns | {key: field}))

    def _ask_unit(self, word: str) -> None:
        self._choose_unit(word, lambda per: replace(self._answers, units={**self._answers.units, word: per}))

    def _ask_file_unit(self) -> None:
        self._choose_unit(self.wording.tr("What unit are the prices for?"), lambda per: replace(self._answers, per=per))

    def _choose_unit(self, title: str, answers_with: Callable[[str], Answers]) -> None:
        options = [
            Entry(unit_name(self.shell, per), tapped=partial(self._look_again, answers_with(per.value)))
            for per in Per
            if per.unit in (None, self.office.settings.scale.unit)
        ]
        self.shell.open(Chooser(self.shell, title, options))

    def _confirm_leaps(self, leaps: list[Product]) -> None:
        def accept() -> None:
            self._accepted += leaps
            self._look_again(self._answers)

        first = f"{leaps[0].name}: {self._old_and_new(leaps[0])}"
        if len(leaps) == 1:
            self._confirm(self.wording.tr("{change}. Is that meant?", change=first), accept)
        else:
            question = self.wording.tr(
                "{count} prices leap, such as {change}. Is that meant?", count=len(leaps), change=first
            )
            self._confirm(question, accept)

    def _confirm_rest(self) -> None:
        count = len(self._preview.changes.problems) if self._preview.changes else 0
        question = self.wording.tr("Import without the rows that are held back ({count})?", count=count)
        self._confirm(question, partial(self._apply, skips_bad_rows=True))

    def _confirm(self, question: str, act: Callable[[], object]) -> None:
        no = Action(self.wording.tr("No"), lambda: None)
        yes = Action(self.wording.tr("Yes"), act, Look.HINT)
        self.shell.open(Question(self.shell, self.title, question, no, yes))

    def _toggle_replace(self) -> None:
        self._replace_all = not self._replace_all
        self._look_again(self._answers)

    def _look_again(self, answers: Answers) -> None:
        def show(preview: "Preview") -> None:
            self._answers = answers
            self._preview = preview

        options = ImportOptions(self._replace_all, tuple(self._accepted))
        self.shell.work(partial(self.office.price_lists.preview, self._file, answers, options), show)

    def _apply(self, skips_bad_rows: bool = False) -> None:
        def applied(changes: Changes) -> None:
            self.shell.go_back()
            counts = {"added": len(changes.added), "changed": len(changes.changed)}
            self.shell.tell(self.wording.tr("Imported: {added} added, {changed} changed.", **counts))

        if price_list := self._preview.price_list:
            options = ImportOptions(self._replace_all, tuple(self._accepted), skips_bad_rows)
            self.shell.work(partial(self.office.price_lists.apply_and_remember, price_list, options), applied)


def _first_cells(sample: list[str]) -> str:
    return " · ".join(map(cells.shortened, sample[:CELLS_SHOWN]))

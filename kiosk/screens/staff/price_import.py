"""The page that shows what a price list would change, and asks about what is unclear in it.

Each answer reads the file again. Nothing is saved, not even the answers, until staff tap "Import".
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from kiosk.catalog import cells, import_export
from kiosk.catalog.fields import COLUMN_LABELS, IGNORE, list_differences
from kiosk.catalog.import_export import ColumnPreview, ImportPreview
from kiosk.catalog.lists.layout import REPEATABLE_FIELDS, Answers, ColumnQuestion
from kiosk.catalog.lists.price_list import ImportChanges, ImportOptions, RowProblem
from kiosk.catalog.sellable import is_leap
from kiosk.files import readable_path
from kiosk.messages import ngettext
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage, confirm
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.products import choose_unit
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.staff.permissions import Permission

MAX_COLUMNS_ASKED = 3  # a till's export has dozens that do not matter; they are under "Columns"
SAMPLE_CELLS = 3

# Problems and products may be thousands, so they become list items only when they come into sight.
Line = ListItem | RowProblem | Product


def open_import_preview(navigator: Navigator, file: Path) -> None:
    """Read a price list, and open the page that shows what it would change."""
    store = navigator.session.store

    def read() -> tuple[Path, ImportPreview]:
        located = import_export.locate_file(store, file)
        return located, import_export.preview_import(store, located, Answers(), ImportOptions())

    navigator.run(Permission.MANAGE_PRICE_LISTS, read, lambda result: navigator.open(ImportPage(navigator, *result)))


class ImportPage(ListPage):
    """Shows a list's changes, or the question that must be answered first, or why the file is refused."""

    def __init__(self, navigator: Navigator, file: Path, preview: ImportPreview) -> None:
        super().__init__(navigator)
        self._file = file
        self._preview = preview
        self._answers = Answers()
        self._replace_all = False
        self._accepted_leaps: list[Product] = []

    # What the page shows

    def refresh(self) -> None:
        tr = self.localizer.tr
        preview = self._preview
        self.title = readable_path(self._file, self.session.settings.store.code_page).name
        lines: list[Line]
        if changes := preview.changes:
            self.note = self._summary(changes)
            lines = [*self._optional_questions(changes), *changes.problems, *changes.changed]
            lines += [*changes.withdrawn, *changes.added]
        elif preview.question:
            self.note = self.localizer.translate(preview.question.cause)
            lines = [*self._candidate_columns(preview.question)]
        else:
            self.note = tr("This file cannot be imported.")
            lines = [
                ListItem(text.strip(), is_warning=True)
                for text in self.localizer.translate(preview.refusal).split("\n")
            ]
        self.show_list(lines, self._line_item, tr("It changes nothing."))
        self._refresh_actions(preview.changes)

    def _refresh_actions(self, changes: ImportChanges | None) -> None:
        tr = self.localizer.tr
        columns = Action(tr("Columns"), self._show_columns, enabled=bool(self._preview.columns))
        replace_all = Action(tr("Take absent products off sale"), self._toggle_replace_all)
        if self._replace_all:
            replace_all = replace(replace_all, style=ButtonStyle.SELECTED, icon="check")
        if changes and changes.problems:
            confirm_rest = partial(self._confirm_rest, len(changes.problems))
            save = Action(
                tr("Import the rest"), confirm_rest, ButtonStyle.WARNING, "check", enabled=changes.good_rows > 0
            )
        else:
            save = Action(tr("Import"), self._import, ButtonStyle.PRIMARY, "check", enabled=changes is not None)
        self.set_actions(columns, replace_all, save)

    def _summary(self, changes: ImportChanges) -> str:
        tr = self.localizer.tr
        summary = tr(
            "{added} to add, {changed} to change, {unchanged} unchanged, {withdrawn} to take off sale",
            added=len(changes.added),
            changed=len(changes.changed),
            unchanged=len(changes.unchanged),
            withdrawn=len(changes.withdrawn),
        )
        if changes.problems:
            held = ngettext("{count} row held back", "{count} rows held back", len(changes.problems))
            return f"{self.localizer.translate(held)} · {summary}"
        return summary

    def _candidate_columns(self, question: ColumnQuestion) -> list[ListItem]:
        """Return an item for each column that could answer the question."""
        tr = self.localizer.tr
        if question.field_name == IGNORE:
            value = tr("Ignore")
        else:
            value = tr("This is the {name}", name=self.localizer.translate(COLUMN_LABELS[question.field_name]))
        items = []
        for index in question.candidates:
            key = question.table.column_key(index)
            title = self._column_title(key)
            answer = partial(self._answer_column, key, question.field_name)
            sample = _format_sample(question.table.sample(index))
            if index in question.cost_columns:
                ask = partial(self._confirm_cost_column, title, answer)
                items.append(ListItem(title, tr("Looks like a cost price"), ask, remark=sample, is_warning=True))
            else:
                items.append(ListItem(title, value, on_tap=answer, remark=sample))
        return items

    def _confirm_cost_column(self, title: str, on_yes: Callable[[], None]) -> None:
        question = self.localizer.tr('"{title}" looks like what the shop pays. Sell at these prices?', title=title)
        confirm(self.navigator, self.title, question, on_yes, style=ButtonStyle.ALARM)

    def _optional_questions(self, changes: ImportChanges) -> list[ListItem]:
        """Return an item for each open question about units, packs, columns and large price changes."""
        tr = self.localizer.tr
        items = []
        if changes.lacks_unit:
            items.append(ListItem(tr("What unit are the prices for?"), on_tap=self._ask_default_unit, icon="warning"))
        for word in changes.unknown_units:
            items.append(ListItem(tr('What is the unit "{word}"?', word=word), on_tap=partial(self._ask_unit, word)))
        for key in changes.pack_columns:
            title = tr('Are the prices for one, or for the amount under "{title}"?', title=key)
            items.append(ListItem(title, on_tap=partial(self._ask_pack_column, key), icon="warning"))
        unknown_columns = [
            column
            for column in self._preview.columns
            if column.meaning is None and column.key not in changes.pack_columns
        ]
        if len(unknown_columns) <= MAX_COLUMNS_ASKED:
            for column in unknown_columns:
                title = tr('What is the column "{title}"?', title=column.key)
                ask = partial(self._ask_column, column)
                items.append(ListItem(title, on_tap=ask, remark=_format_sample(column.cells)))
        if len(changes.leaps) > 1:
            message = ngettext(
                "Accept {count} large price change", "Accept all {count} large price changes", len(changes.leaps)
            )
            title = self.localizer.translate(message)
            items.append(ListItem(title, on_tap=partial(self._confirm_leaps, changes.leaps), icon="warning"))
        return items

    def _line_item(self, line: Line) -> ListItem:
        if isinstance(line, ListItem):
            return line
        if isinstance(line, Product):
            return self._product_item(line)
        if line.leap is None:
            return ListItem(self.localizer.translate(line), is_warning=True)
        return ListItem(
            f"{line.leap.code} {line.leap.name}",
            value=self._price_change(line.leap),
            on_tap=partial(self._confirm_leaps, [line.leap]),
            remark=self.localizer.tr("Large change: held back. Tap to accept."),
            is_warning=True,
        )

    def _product_item(self, new: Product) -> ListItem:
        tr = self.localizer.tr
        title = f"{new.code} {new.name}"
        price = self.localizer.unit_price(new)
        old = self._old_product(new.code)
        if not new.on_sale:
            return ListItem(title, price, remark=tr("off sale"), is_warning=True)
        if old is None:
            return ListItem(title, price, remark=tr("added"))
        has_leapt = is_leap(old, new.price, new.per)
        remarks = [tr("Large change accepted")] if has_leapt else []
        for name, before, after in list_differences(old, new):
            remarks.append(f"{self.localizer.translate(name)} {before or '–'} → {after or '–'}")
        return ListItem(title, price, remark=", ".join(remarks) or tr("on sale"), is_warning=has_leapt)

    def _old_product(self, code: str) -> Product | None:
        changes = self._preview.changes
        return changes.before.get(code) if changes else None

    def _price_change(self, new: Product) -> str:
        old = self._old_product(new.code) or new
        return f"{self.localizer.unit_price(old)} → {self.localizer.unit_price(new)}"

    # Answers about columns and units

    def _column_title(self, key: str) -> str:
        return self.localizer.tr("Column {number}", number=key) if key.isdecimal() else key

    def _meaning_names(self) -> dict[str, str]:
        """Return the meanings that staff can give a column, each with its name in their language."""
        names = {meaning: self.localizer.translate(name) for meaning, name in COLUMN_LABELS.items()}
        names[IGNORE] = self.localizer.tr("Ignore")
        return names

    def _show_columns(self) -> None:
        tr = self.localizer.tr
        names = self._meaning_names()
        names["off_sale"] = names["status"]
        options = []
        for column in self._preview.columns:
            option = ListItem(
                self._column_title(column.key),
                value=names.get(column.meaning, tr("checked")) if column.meaning else "",
                on_tap=partial(self._ask_column, column),
                remark=_format_sample(column.cells),
            )
            options.append(option)
        self.navigator.open(ChoicePage(self.navigator, tr("Columns"), options, tr("Tap a column to say what it is.")))

    def _ask_column(self, column: ColumnPreview) -> None:
        options = [
            ListItem(name, on_tap=partial(self._confirm_column, column.key, meaning))
            for meaning, name in self._meaning_names().items()
        ]
        title = self._column_title(column.key)
        self.navigator.open(ChoicePage(self.navigator, title, options, note=_format_sample(column.cells)))

    def _confirm_column(self, key: str, meaning: str) -> None:
        """Give a column its meaning, after asking if it would take the place of another."""
        rivals = [column.key for column in self._preview.columns if column.meaning == meaning and column.key != key]
        if not rivals or _may_repeat(meaning):
            self._answer_column(key, meaning)
            return
        question = self.localizer.tr(
            'The {name} is now taken from "{old}". Take it from "{new}" instead?',
            name=self._meaning_names()[meaning],
            old=self._column_title(rivals[0]),
            new=self._column_title(key),
        )
        confirm(self.navigator, self.title, question, partial(self._answer_column, key, meaning))

    def _answer_column(self, key: str, meaning: str) -> None:
        columns = dict(self._answers.columns)
        if not _may_repeat(meaning):
            # Only answers about the columns in view are dropped, as another sheet may need its own.
            for column in self._preview.columns:
                if columns.get(column.key) == meaning:
                    del columns[column.key]
        columns[key] = meaning
        self._reload(replace(self._answers, columns=columns))

    def _ask_pack_column(self, key: str) -> None:
        question = self.localizer.tr('Is every price for one piece or unit, whatever "{title}" says?', title=key)
        confirm(self.navigator, self.title, question, partial(self._answer_column, key, IGNORE))

    def _ask_unit(self, word: str) -> None:
        def answer(per: Per) -> None:
            self._reload(replace(self._answers, units={**self._answers.units, word: per.value}))

        choose_unit(self.navigator, word, answer)

    def _ask_default_unit(self) -> None:
        def answer(per: Per) -> None:
            self._reload(replace(self._answers, per=per.value))

        choose_unit(self.navigator, self.localizer.tr("What unit are the prices for?"), answer)

    # Options, and the import itself

    def _confirm_leaps(self, leaps: list[Product]) -> None:
        def accept() -> None:
            self._accepted_leaps += leaps
            self._reload(self._answers)

        example = f"{leaps[0].name}: {self._price_change(leaps[0])}"
        question = ngettext(
            "{count} price changes a lot: {change}. Is that right?",
            "{count} prices change a lot, such as {change}. Is that right?",
            len(leaps),
            change=example,
        )
        confirm(self.navigator, self.title, self.localizer.translate(question), accept)

    def _toggle_replace_all(self) -> None:
        self._replace_all = not self._replace_all
        self._reload(self._answers)

    def _reload(self, answers: Answers) -> None:
        """Read the file again with these answers, and show the new preview."""

        def show(preview: ImportPreview) -> None:
            self._answers = answers
            self._preview = preview

        options = ImportOptions(self._replace_all, tuple(self._accepted_leaps))
        read = partial(import_export.preview_import, self.session.store, self._file, answers, options)
        self.navigator.run(Permission.MANAGE_PRICE_LISTS, read, show)

    def _confirm_rest(self, held_count: int) -> None:
        question = ngettext(
            "Import without the {count} row that is held back?",
            "Import without the {count} rows that are held back?",
            held_count,
        )
        confirm(
            self.navigator, self.title, self.localizer.translate(question), partial(self._import, skips_bad_rows=True)
        )

    def _import(self, skips_bad_rows: bool = False) -> None:
        price_list = self._preview.price_list
        if price_list is None:
            return
        session = self.session
        options = ImportOptions(self._replace_all, tuple(self._accepted_leaps), skips_bad_rows)
        job = partial(import_export.import_and_save_answers, session.store, price_list, options, session.author)
        self.navigator.run(Permission.MANAGE_PRICE_LISTS, job, self._on_imported)

    def _on_imported(self, changes: ImportChanges) -> None:
        message = self.localizer.tr(
            "Imported: {added} added, {changed} changed.", added=len(changes.added), changed=len(changes.changed)
        )
        self.navigator.close_page()
        self.navigator.show_message(message)


def _may_repeat(meaning: str) -> bool:
    """Return whether several columns may have this meaning."""
    return meaning == IGNORE or meaning in REPEATABLE_FIELDS


def _format_sample(sample: list[str]) -> str:
    return " · ".join(cells.shorten(cell) for cell in sample[:SAMPLE_CELLS])

"""Price lists in and out, with a look at what an import would change."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.catalog.fields import differences
from kiosk.catalog.vocabulary import FIELD_NAMES, IGNORE
from kiosk.files import readable_path
from kiosk.screens.kit.buttons import Look
from kiosk.screens.staff.files import FOLDER, SHEETS, choose_file
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage
from kiosk.screens.staff.product_form import unit_name
from kiosk.selling.product import Product
from kiosk.selling.units import Per

if TYPE_CHECKING:
    from kiosk.catalog.price_list import Changes
    from kiosk.office.price_lists import Preview
    from kiosk.screens.staff.screen import StaffScreen


def preview_import(shell: "StaffScreen", file: Path) -> None:
    def preview() -> tuple[Path, "Preview"]:
        located = shell.office.price_lists.locate(file)
        return located, shell.office.price_lists.preview(located, False)

    shell.work(preview, lambda found: shell.open(ImportPage(shell, *found)))


class PriceListsPage(ListPage):
    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell, height=90)

    def refresh(self) -> None:
        shell, tr, choices = self.shell, self.wording.tr, self.office.price_lists.choices
        self.title = tr("Price lists")
        entries = [
            Entry(
                tr("Import a price list"),
                "",
                partial(choose_file, shell, SHEETS, partial(preview_import, shell)),
                tr("CSV, TSV or xlsx. You see the changes first."),
                "file",
            ),
            Entry(
                tr("Export the price list"),
                "",
                partial(choose_file, shell, FOLDER, self._export),
                tr("As xlsx, into a folder"),
                "exit",
            ),
            Entry(
                tr("Pictures from a folder"),
                "",
                partial(choose_file, shell, FOLDER, self._set_pictures),
                tr("Each file is named by its product's number, as in 4011.jpg"),
                "camera",
            ),
            Entry(
                tr("Watched folder"),
                choices.folder or tr("None"),
                self._choose_watched,
                tr("What the till saves there is imported"),
                "folder",
            ),
        ]
        if choices.columns or choices.units:
            forget = partial(shell.work, partial(self.office.price_lists.choose, columns=None, units=None))
            named = ", ".join(name for name, _ in (*choices.columns, *choices.units))
            entries.append(Entry(tr("Forget what these mean"), "", forget, named, "undo"))
        self.show_list(entries)

    def _export(self, folder: Path) -> None:
        file = folder / f"prices-{self.office.store.local(self.office.store.now()):%Y-%m-%d-%H%M%S}.xlsx"
        saved = self.wording.tr("Saved as {file}", file=file)
        self.shell.work(partial(self.office.price_lists.export, file), lambda _: self.shell.tell(saved))

    def _set_pictures(self, folder: Path) -> None:
        def report(outcome: tuple[int, list[tuple[Path, str]]]) -> None:
            wording, (count, skipped) = self.wording, outcome
            lines = [Entry(path.name, remark=wording.said(cause), is_warning=True) for path, cause in skipped]
            self.shell.open(Chooser(self.shell, folder.name, [Entry(wording.tr("Pictures set"), str(count)), *lines]))

        self.shell.work(partial(self.office.products.set_pictures, folder), report)

    def _choose_watched(self) -> None:
        shell, tr = self.shell, self.wording.tr

        def watch(folder: Path | None) -> None:
            shell.work(partial(self.office.price_lists.choose, folder=folder and str(folder)))

        options = [
            Entry(tr("Choose a folder"), tapped=partial(choose_file, shell, FOLDER, watch), icon="folder"),
            Entry(tr("None"), tapped=partial(watch, None), icon="close"),
        ]
        shell.open(
            Chooser(shell, tr("Watched folder"), options, tr("Its newest list is imported now, and every later one."))
        )


class ImportPage(ListPage):
    def __init__(self, shell: "StaffScreen", file: Path, preview: "Preview") -> None:
        super().__init__(shell)
        self._file, self._preview, self._replace_all = file, preview, False

    def refresh(self) -> None:
        wording, tr, preview, changes = self.wording, self.wording.tr, self._preview, self._preview.changes
        self.title = readable_path(self._file, self.office.settings.store.code_page).name
        unknown = [
            Entry(tr('What is the unit "{word}"?', word=each), "", partial(self._ask_unit, each))
            for each in preview.unknown_units
        ]
        unknown += [
            Entry(tr('What is the column "{title}"?', title=each), "", partial(self._ask_column, each))
            for each in preview.unknown_columns
        ]
        unknown += [
            Entry(title, self._meanings()[name], partial(self._ask_column, title))
            for title, name in preview.named_columns.items()
        ]
        if changes:
            counts = {name: len(getattr(changes, name)) for name in ("added", "changed", "unchanged", "withdrawn")}
            self.note = tr(
                "{added} to add, {changed} to change, {unchanged} unchanged, {withdrawn} to take off sale", **counts
            )
            items: list[Entry | Product] = [*unknown, *changes.changed, *changes.withdrawn, *changes.added]
        else:
            self.note, *causes = wording.said(preview.refusal).split("\n")
            is_unread = preview.price_list is None and preview.unknown_columns  # the questions say enough
            causes = [] if is_unread else causes or [self.note]
            items = [*unknown, *(Entry(cause.strip(), is_warning=True) for cause in causes)]
        self.show_list(
            items, lambda item: item if isinstance(item, Entry) else self._entry(item), tr("It changes nothing.")
        )
        self.offer(
            Action(
                tr("Take absent products off sale"),
                self._toggle_replace,
                Look.CHOSEN if self._replace_all else Look.PLAIN,
                "check" * self._replace_all,
            ),
            Action(tr("Import"), self._apply, Look.MAIN, "check", changes is not None),
        )

    def _entry(self, new: Product) -> Entry:
        wording, tr = self.wording, self.wording.tr
        title, old = f"{new.code} {new.name}", self._preview.changes and self._preview.changes.before.get(new.code)
        if not old or not new.on_sale:
            return Entry(
                title,
                wording.unit_price(new),
                remark=tr("added") if new.on_sale else tr("off sale"),
                is_warning=not new.on_sale,
            )
        changed = [
            f"{wording.said(name)} {before or '–'} → {after or '–'}" for name, before, after in differences(old, new)
        ]
        return Entry(title, wording.unit_price(new), remark=", ".join(changed) or tr("on sale"))

    def _look_again(self, first: "partial[None] | None" = None) -> None:
        def job() -> "Preview":
            if first:
                first()
            return self.office.price_lists.preview(self._file, self._replace_all)

        self.shell.work(job, partial(setattr, self, "_preview"))

    def _toggle_replace(self) -> None:
        self._replace_all = not self._replace_all
        self._look_again()

    def _meanings(self) -> dict[str, str]:
        return {field: self.wording.said(name) for field, name in FIELD_NAMES.items()} | {
            IGNORE: self.wording.tr("Pass it over")
        }

    def _ask_column(self, title: str) -> None:
        name = self.office.price_lists.name_column
        options = [
            Entry(words, tapped=partial(self._look_again, partial(name, title, field, self._preview.named_columns)))
            for field, words in self._meanings().items()
        ]
        self.shell.open(Chooser(self.shell, title, options))

    def _ask_unit(self, word: str) -> None:
        name = self.office.price_lists.name_unit
        options = [
            Entry(unit_name(self.shell, per), tapped=partial(self._look_again, partial(name, word, per.value)))
            for per in Per
            if per.unit in (None, self.office.settings.scale.unit)
        ]
        self.shell.open(Chooser(self.shell, word, options))

    def _apply(self) -> None:
        def applied(changes: "Changes") -> None:
            self.shell.go_back()
            self.shell.tell(
                self.wording.tr(
                    "Imported: {added} added, {changed} changed.",
                    added=len(changes.added),
                    changed=len(changes.changed),
                )
            )

        if price_list := self._preview.price_list:
            self.shell.work(partial(self.office.price_lists.apply, price_list, self._replace_all), applied)

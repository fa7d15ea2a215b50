"""Price lists in and out, and the watched folder."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.screens.staff.files import FOLDER, SHEETS, choose_file
from kiosk.screens.staff.page import Chooser, Entry, ListPage
from kiosk.screens.staff.price_import import preview_import

if TYPE_CHECKING:
    from kiosk.catalog.lists.other_scales import Export
    from kiosk.screens.staff.screen import StaffScreen

# For each other scale: its name, and that of the file which its PC program loads.
OTHER_SCALES = {"dahua": ("Dahua (大华)", "dahua.csv"), "mgv": ("Toledo MGV", "ITENSMGV.TXT")}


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
                tr("A till's export or a spreadsheet. You see the changes first."),
                "file",
            ),
            Entry(
                tr("Export the price list"),
                "",
                partial(choose_file, shell, FOLDER, self._export),
                tr("As xlsx, into a folder"),
                "exit",
            ),
            Entry(tr("Export for another scale"), "", self._choose_scale, "Dahua, Toledo MGV", "exit"),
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
        if choices.columns or choices.units or choices.per:
            forget = partial(shell.work, partial(self.office.price_lists.choose, columns=None, units=None, per=None))
            names = [name for name, _ in (*choices.columns, *choices.units)]
            named = ", ".join(filter(None, [*names, choices.per]))
            entries.append(Entry(tr("Forget what these mean"), "", forget, named, "undo"))
        self.show_list(entries)

    def _export(self, folder: Path) -> None:
        file = folder / f"prices-{self.office.store.local(self.office.store.now()):%Y-%m-%d-%H%M%S}.xlsx"
        saved = self.wording.tr("Saved as {file}", file=file)
        self.shell.work(partial(self.office.price_lists.export, file), lambda _: self.shell.tell(saved))

    def _choose_scale(self) -> None:
        options = [
            Entry(name, tapped=partial(choose_file, self.shell, FOLDER, partial(self._export_for_scale, layout)))
            for layout, (name, _) in OTHER_SCALES.items()
        ]
        self.shell.open(Chooser(self.shell, self.wording.tr("Export for another scale"), options))

    def _export_for_scale(self, layout: str, folder: Path) -> None:
        name, file_name = OTHER_SCALES[layout]
        file = folder / file_name

        def report(export: "Export") -> None:
            saved = self.wording.tr("Saved as {file}", file=file)
            if not export.left_out:
                self.shell.tell(saved)
                return
            left_out = self.wording.tr("Left out")
            lines = [
                Entry(f"{product.code} {product.name}", left_out, remark=self.wording.said(cause), is_warning=True)
                for product, cause in export.left_out
            ]
            self.shell.open(Chooser(self.shell, name, lines, saved))

        self.shell.work(partial(self.office.price_lists.export, file, layout), report)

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

"""The "Price lists" menu: import, export, pictures, and the watched folder."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from kiosk.catalog.import_export import export_price_list, price_list_settings, save_price_list_settings
from kiosk.catalog.lists import sheets
from kiosk.catalog.lists.export import ExportFile
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage
from kiosk.screens.staff.file_picker import choose_file, choose_folder
from kiosk.screens.staff.navigator import Navigator
from kiosk.screens.staff.price_import import open_import_preview
from kiosk.staff.permissions import Permission
from kiosk.staff.products import set_pictures


class _OtherScale(NamedTuple):
    layout: str
    name: str
    file_name: str  # the one that its PC program loads


_OTHER_SCALES = (_OtherScale("dahua", "Dahua (大华)", "dahua.csv"), _OtherScale("mgv", "Toledo MGV", "ITENSMGV.TXT"))


class PriceListsPage(ListPage):
    """Lists the ways to move many prices or pictures into and out of the store."""

    def __init__(self, navigator: Navigator) -> None:
        super().__init__(navigator, row_height=90)

    def refresh(self) -> None:
        navigator = self.navigator
        tr = self.localizer.tr
        settings = price_list_settings(self.session.store)
        self.title = tr("Price lists")
        items = [
            ListItem(
                tr("Import a price list"),
                on_tap=partial(choose_file, navigator, sheets.SUFFIXES, partial(open_import_preview, navigator)),
                remark=tr("A till's export or a spreadsheet. You see the changes first."),
                icon="file",
            ),
            ListItem(
                tr("Export the price list"),
                on_tap=partial(choose_folder, navigator, self._export),
                remark=tr("As xlsx, into a folder"),
                icon="exit",
            ),
            ListItem(
                tr("Export for another scale"),
                on_tap=self._choose_scale,
                remark=", ".join(scale.name for scale in _OTHER_SCALES),
                icon="exit",
            ),
            ListItem(
                tr("Pictures from a folder"),
                on_tap=partial(choose_folder, navigator, self._set_pictures),
                remark=tr("Each file is named by its product's code, as in 4011.jpg"),
                icon="camera",
            ),
            ListItem(
                tr("Watched folder"),
                value=settings.folder or tr("None"),
                on_tap=self._choose_watched_folder,
                remark=tr("What the till saves there is imported"),
                icon="folder",
            ),
        ]
        if settings.columns or settings.units or settings.per:
            answered = [word for word, _meaning in (*settings.columns, *settings.units)]
            remark = ", ".join(filter(None, [*answered, settings.per]))
            forget = partial(self._save_settings, columns=None, units=None, per=None)
            items.append(ListItem(tr("Forget the saved columns and units"), on_tap=forget, remark=remark, icon="undo"))
        self.show_list(items)

    def _save_settings(self, **values: object) -> None:
        self.navigator.run(
            Permission.MANAGE_PRICE_LISTS, partial(save_price_list_settings, self.session.store, **values)
        )

    def _export(self, folder: Path) -> None:
        store = self.session.store
        file = folder / f"prices-{store.local(store.now()):%Y-%m-%d-%H%M%S}.xlsx"
        job = partial(export_price_list, store, file)
        self.navigator.run(Permission.MANAGE_PRICE_LISTS, job, lambda _export: self.navigator.show_saved(file))

    def _choose_scale(self) -> None:
        options = [
            ListItem(scale.name, on_tap=partial(choose_folder, self.navigator, partial(self._export_for_scale, scale)))
            for scale in _OTHER_SCALES
        ]
        self.navigator.open(ChoicePage(self.navigator, self.localizer.tr("Export for another scale"), options))

    def _export_for_scale(self, scale: _OtherScale, folder: Path) -> None:
        navigator = self.navigator
        localizer = self.localizer
        file = folder / scale.file_name

        def report(export: ExportFile) -> None:
            saved = localizer.tr("Saved as {file}", file=file)
            if not export.left_out:
                navigator.show_message(saved)
                return
            left_out = localizer.tr("Left out")
            items = [
                ListItem(f"{product.code} {product.name}", left_out, remark=localizer.translate(cause), is_warning=True)
                for product, cause in export.left_out
            ]
            navigator.open(ChoicePage(navigator, scale.name, items, note=saved))

        job = partial(export_price_list, self.session.store, file, scale.layout)
        navigator.run(Permission.MANAGE_PRICE_LISTS, job, report)

    def _set_pictures(self, folder: Path) -> None:
        def report(result: tuple[int, list[tuple[Path, str]]]) -> None:
            count, skipped = result
            items = [ListItem(self.localizer.tr("Pictures set"), str(count))]
            items += [
                ListItem(file.name, remark=self.localizer.translate(cause), is_warning=True) for file, cause in skipped
            ]
            self.navigator.open(ChoicePage(self.navigator, folder.name, items))

        job = partial(set_pictures, self.session.store, folder, self.session.author)
        self.navigator.run(Permission.EDIT_PRODUCTS, job, report)

    def _choose_watched_folder(self) -> None:
        def watch(folder: Path) -> None:
            self._save_settings(folder=str(folder))

        tr = self.localizer.tr
        options = [
            ListItem(tr("Choose a folder"), on_tap=partial(choose_folder, self.navigator, watch), icon="folder"),
            ListItem(tr("None"), on_tap=partial(self._save_settings, folder=None), icon="close"),
        ]
        note = tr("Its newest list is imported now, and every later one.")
        self.navigator.open(ChoicePage(self.navigator, tr("Watched folder"), options, note))

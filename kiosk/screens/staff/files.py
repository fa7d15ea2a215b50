"""Finds a file or folder by touch: on a USB stick, a mounted share, or in the home folder."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.catalog.lists import sheets
from kiosk.files import readable_path
from kiosk.screens.kit.buttons import Look
from kiosk.screens.staff.page import Action, Entry, ListPage

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen

SHEETS = sheets.SUFFIXES
PHOTOS = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".webp", ".avif")
FOLDER = ()
_MOUNTS = ("media/*/*", "media/*", "run/media/*/*", "mnt/*", "srv/*")


def choose_file(shell: "StaffScreen", suffixes: Collection[str], chosen: Callable[[Path], object]) -> None:
    """Without suffixes, a folder is chosen."""
    shell.work(_places, lambda places: shell.open(FilesPage(shell, suffixes, chosen, places)))


def _places() -> list[tuple[Path, bool]]:
    mounts = [each for pattern in _MOUNTS for each in sorted(Path("/").glob(pattern)) if each.is_mount()]
    return [(each, True) for each in (*mounts, Path.home())]


class FilesPage(ListPage):
    def __init__(
        self,
        shell: "StaffScreen",
        suffixes: Collection[str],
        chosen: Callable[[Path], object],
        places: list[tuple[Path, bool]],
    ) -> None:
        super().__init__(shell, 560)
        self._suffixes, self._chosen = suffixes, chosen
        self._trail: list[tuple[Path | None, list[tuple[Path, bool]]]] = [(None, places)]

    def refresh(self) -> None:
        tr, (folder, children) = self.wording.tr, self._trail[-1]
        self.title = tr("Choose a file") if self._suffixes else tr("Choose a folder")
        self.note = str(self._readable(folder)) if folder else tr("A USB stick shows here once it is plugged in.")
        self.show_list(children, self._entry, tr("None was found.") * bool(self._suffixes))
        up = Action(tr("Up"), self._go_up, icon="up") if folder else Action(tr("Look again"), self._look_again)
        take = Action(tr("Take this folder"), partial(self._take, folder or Path()), Look.MAIN, "check", bool(folder))
        self.offer(*([up] if self._suffixes else [up, take]))

    def _entry(self, child: tuple[Path, bool]) -> Entry:
        path, is_folder = child
        name = self.wording.tr("Home folder") if path == Path.home() else self._readable(path).name
        return Entry(
            name,
            tapped=partial(self._go_into if is_folder else self._take, path),
            icon="folder" if is_folder else "file",
        )

    def _readable(self, path: Path) -> Path:
        return readable_path(path, self.office.settings.store.code_page)

    def _go_into(self, folder: Path) -> None:
        def children() -> list[tuple[Path, bool]]:
            found = [(each, each.is_dir()) for each in folder.iterdir() if not each.name.startswith((".", "~"))]
            wanted = (each for each in found if each[1] or each[0].suffix.lower() in self._suffixes)
            return sorted(wanted, key=lambda each: (each[1] == bool(self._suffixes), each[0].name.casefold()))

        self.rows.rewind()
        self.shell.work(children, lambda found: self._trail.append((folder, found)))

    def _go_up(self) -> None:
        self._trail.pop()
        self.rows.rewind()
        self.shell.redraw()

    def _look_again(self) -> None:
        self.shell.work(_places, lambda places: setattr(self, "_trail", [(None, places)]))

    def _take(self, path: Path) -> None:
        self.shell.close_then(partial(self._chosen, path))

"""Lets staff choose a file or a folder by touch: on a USB stick, on a mounted share, or in the home folder."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kiosk.files import readable_path
from kiosk.screens.staff.common_pages import HALF_WIDTH, ListItem, ListPage
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.staff.permissions import Permission

_MOUNT_PATTERNS = ("media/*/*", "media/*", "run/media/*/*", "mnt/*", "srv/*")


@dataclass(frozen=True)
class _Listing:
    """What is in one folder. It is read on the worker thread, as a share may be slow."""

    folder: Path | None  # None for the list of drives
    folders: list[Path]
    files: list[Path]


def choose_file(navigator: Navigator, suffixes: Collection[str], on_chosen: Callable[[Path], object]) -> None:
    """Let staff choose a file that has one of these suffixes."""

    def open_picker(drives: _Listing) -> None:
        navigator.open(FilePicker(navigator, suffixes, on_chosen, drives))

    navigator.run(Permission.BROWSE_FILES, _list_drives, open_picker)


def choose_folder(navigator: Navigator, on_chosen: Callable[[Path], object]) -> None:
    choose_file(navigator, (), on_chosen)


def _list_drives() -> _Listing:
    mounts = []
    for pattern in _MOUNT_PATTERNS:
        mounts += [path for path in sorted(Path("/").glob(pattern)) if path.is_mount()]
    return _Listing(None, folders=[*mounts, Path.home()], files=[])


def _list_folder(folder: Path, suffixes: Collection[str]) -> _Listing:
    listing = _Listing(folder, folders=[], files=[])
    for path in sorted(folder.iterdir(), key=lambda path: path.name.casefold()):
        if path.name.startswith((".", "~")):
            continue
        if path.is_dir():
            listing.folders.append(path)
        elif path.suffix.lower() in suffixes:
            listing.files.append(path)
    return listing


class FilePicker(ListPage):
    """Browses folders. Without suffixes it shows no files, and a folder is chosen."""

    def __init__(
        self, navigator: Navigator, suffixes: Collection[str], on_chosen: Callable[[Path], object], drives: _Listing
    ) -> None:
        super().__init__(navigator, HALF_WIDTH)
        self._suffixes = suffixes
        self._on_chosen = on_chosen
        self._listings = [drives]  # from the drives down to the folder that is shown

    def refresh(self) -> None:
        tr = self.localizer.tr
        listing = self._listings[-1]
        folder = listing.folder
        if folder:
            self.note = str(self._readable(folder))
            back = Action(tr("Up"), self._go_up, icon="up")
        else:
            self.note = tr("A USB stick shows here once it is plugged in.")
            back = Action(tr("Look again"), self._reload_drives)
        paths = [*listing.files, *listing.folders]
        if self._suffixes:
            self.title = tr("Choose a file")
            self.show_list(paths, self._path_item, tr("Nothing was found."))
            self.set_actions(back)
        else:
            self.title = tr("Choose a folder")
            self.show_list(paths, self._path_item)
            choose = partial(self._choose, folder or Path())
            self.set_actions(
                back, Action(tr("Take this folder"), choose, ButtonStyle.PRIMARY, "check", enabled=folder is not None)
            )

    def _path_item(self, path: Path) -> ListItem:
        name = self.localizer.tr("Home folder") if path == Path.home() else self._readable(path).name
        if path in self._listings[-1].files:
            return ListItem(name, on_tap=partial(self._choose, path), icon="file")
        return ListItem(name, on_tap=partial(self._go_into, path), icon="folder")

    def _readable(self, path: Path) -> Path:
        return readable_path(path, self.session.settings.store.code_page)

    def _go_into(self, folder: Path) -> None:
        self.rows.scroll_to_top()
        self.navigator.run(Permission.BROWSE_FILES, lambda: _list_folder(folder, self._suffixes), self._listings.append)

    def _go_up(self) -> None:
        self._listings.pop()
        self.rows.scroll_to_top()
        self.navigator.redraw()

    def _reload_drives(self) -> None:
        def show(drives: _Listing) -> None:
            self._listings = [drives]

        self.navigator.run(Permission.BROWSE_FILES, _list_drives, show)

    def _choose(self, path: Path) -> None:
        self.navigator.close_then(partial(self._on_chosen, path))

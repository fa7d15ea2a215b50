"""The "Teach" menu and its pages: teaching a product on the platter or from a folder, and checking a tray."""

import time
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, QTimer
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QWidget

from hardware.cameras.camera import Frame
from hardware.cameras.source import Pixels
from kiosk.i18n import Localizer
from kiosk.recognition.second_network import STATE_NOTICES
from kiosk.recognition.teaching import TeachResult
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage, split_longer_side
from kiosk.screens.staff.file_picker import choose_file, choose_folder
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.staff.photos import PhotosPage
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.staff.products import ask_new_product
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import ButtonStyle, Touchable
from kiosk.screens.widgets.display import LiveView, Picture, Text, draw_box
from kiosk.screens.widgets.images import draw_rounded, to_image
from kiosk.selling.product import Product
from kiosk.staff.permissions import Permission
from kiosk.staff.photos import ShotCollector, TrayCheck
from kiosk.staff.session import KioskHandle
from models.images import PHOTO_SUFFIXES

LOOSE_SHOTS = 4
BAGGED_SHOTS = 3
ALL_SHOTS = LOOSE_SHOTS + BAGGED_SHOTS
POLL_MILLISECONDS = 100
THUMBNAIL_STRIDE = 3  # a thumbnail has every third pixel of its shot


def _look_alike_warnings(localizer: Localizer, result: TeachResult) -> list[str]:
    return [
        localizer.tr("{name} looks like {other}", name=pair.product.name, other=pair.other.name)
        for pair in result.look_alikes
    ]


class TeachMenuPage(ListPage):
    """Lists the ways to teach products, and to look after their photos."""

    def __init__(self, navigator: Navigator) -> None:
        super().__init__(navigator, row_height=90)

    def refresh(self) -> None:
        tr = self.localizer.tr
        snapshot = self.session.snapshot
        need_photos = set(snapshot.index.need_photos)
        self.title = tr("Teach")
        self.show_list(
            [
                *self._network_notices(),
                self._picker_item(tr("Teach a product"), "camera", self._teach),
                ListItem(
                    tr("Add a new product, and teach it"),
                    on_tap=partial(ask_new_product, self.navigator, self._teach),
                    icon="plus",
                ),
                self._picker_item(
                    tr("Products that need photos"),
                    "warning",
                    self._teach,
                    only=lambda code: code in need_photos,
                    value=str(len(need_photos)),
                ),
                ListItem(
                    tr("Teach many from a folder"),
                    on_tap=partial(self._teach_from_folder, None),
                    remark=tr("A subfolder for each product, named by its code or name"),
                    icon="folder",
                ),
                self._picker_item(tr("See and delete photos"), "grid", self._open_photos),
                self._picker_item(
                    tr("Check a tray against its recipe"),
                    "leaf",
                    self._open_tray_check,
                    only=lambda code: code in snapshot.products and bool(snapshot.products[code].recipe),
                ),
            ]
        )

    def _network_notices(self) -> list[ListItem]:
        """Return a row that says why the first network serves alone, if it does."""
        kiosk = self.session.kiosk
        notice = STATE_NOTICES.get(kiosk.second_network()) if kiosk else None
        return [ListItem(self.localizer.translate(notice), icon="warning")] if notice else []

    def _picker_item(
        self,
        title: str,
        icon: str,
        on_picked: Callable[[Product], None],
        only: Callable[[str], bool] = lambda code: True,
        value: str = "",
    ) -> ListItem:
        """Return an item that first lets staff pick a product."""

        def open_picker() -> None:
            self.navigator.open(ProductPicker(self.navigator, title, on_picked, only))

        return ListItem(title, value, on_tap=open_picker, icon=icon)

    def _open_photos(self, product: Product) -> None:
        self.navigator.open(PhotosPage(self.navigator, product))

    def _open_tray_check(self, product: Product) -> None:
        self.navigator.open(TrayPage(self.navigator, product.code))

    def _teach(self, product: Product) -> None:
        kiosk = self.session.kiosk
        teach_from_folder = partial(self._teach_from_folder, product.code)
        if kiosk and kiosk.newest_frame:
            self.navigator.open(TeachPage(self.navigator, kiosk, product.code, teach_from_folder))
        else:
            teach_from_folder()

    def _teach_from_folder(self, code: str | None) -> None:
        navigator = self.navigator

        def teach(folder: Path) -> None:
            job = partial(self.session.photos.teach_folder, folder, code, self.session.author, navigator.track_progress)
            navigator.run(Permission.MANAGE_PHOTOS, job, self._show_result)

        choose_folder(navigator, teach)

    def _show_result(self, result: TeachResult) -> None:
        localizer = self.localizer
        tr = localizer.tr
        items = [
            ListItem(tr("Photos learned"), str(result.added)),
            ListItem(tr("Known already"), str(result.duplicates)),
        ]
        items += [ListItem(warning, is_warning=True) for warning in _look_alike_warnings(localizer, result)]
        items += [
            ListItem(path.name, remark=localizer.translate(cause), is_warning=True) for path, cause in result.skipped
        ]
        self.navigator.open(ChoicePage(self.navigator, tr("Teach"), items))


class TeachPhase(Enum):
    """The steps of teaching on the platter, in order."""

    LOOSE = auto()  # shots are taken without a bag
    BAGGING = auto()  # staff put the goods in a bag
    BAGGED = auto()  # shots are taken in the bag
    READY = auto()  # there are enough shots
    TESTING = auto()  # the shots are learned, and each new one is recognised as a test


class ShotThumbnail(Touchable):
    """The slot for one shot."""

    def __init__(self, parent: QWidget, on_tap: Callable[[], None]) -> None:
        super().__init__(parent, on_tap)
        self.image: QImage | None = None

    def paint(self, painter: QPainter, box: QRect) -> None:
        draw_box(painter, box, theme.px(self, 14), theme.CARD, theme.LINE)
        if self.image:
            draw_rounded(painter, box, self.image, theme.px(self, 14))


class TeachPage(StaffPage):
    """Teaches one product from the scale's camera. A shot is taken whenever the goods come to rest in a new way."""

    def __init__(
        self, navigator: Navigator, kiosk: KioskHandle, code: str, teach_from_folder: Callable[[], None]
    ) -> None:
        super().__init__(navigator)
        assert kiosk.newest_frame
        self.phase = TeachPhase.LOOSE
        self.shots = ShotCollector()
        self.camera = LiveView(self, kiosk.newest_frame)
        self.instruction = Text(self, 40, bold=True)
        self.thumbnails = [ShotThumbnail(self, partial(self._drop_shot, slot)) for slot in range(ALL_SHOTS)]
        self._current_view = kiosk.view
        self._newest_frame = kiosk.newest_frame
        self._code = code
        self._teach_from_folder = teach_from_folder
        self._has_tested = False
        self._recognised_code: str | None = None  # in the last test
        self._timer = QTimer(self, interval=POLL_MILLISECONDS)
        self._timer.timeout.connect(self._watch_camera)
        self._timer.start()

    def refresh(self) -> None:
        tr = self.localizer.tr
        has_shots = bool(self.shots.taken)
        self.title = self.session.snapshot.products[self._code].name
        self.note = tr("Tap a shot to take it again.") if has_shots else ""
        self.unsaved_warning = tr("These shots have not been learned yet.") if has_shots else ""
        self._refresh_thumbnails()
        move_it = tr("Turn it, move it or add more. Then take your hand away.")
        match self.phase:
            case TeachPhase.LOOSE:
                self.instruction.set(move_it if has_shots else tr("Put it on the scale, without a bag."), theme.INK)
                from_folder = partial(self.navigator.close_then, self._teach_from_folder)
                self.set_actions(
                    Action(tr("From a folder"), from_folder, icon="folder"),
                    Action(tr("Learn now"), self._learn, enabled=has_shots),
                )
            case TeachPhase.BAGGING:
                self.instruction.set(tr("Now put it in a bag, as shoppers do."))
                self.set_actions(
                    Action(tr("It is never bagged"), self._learn),
                    Action(
                        tr("It is in a bag"), partial(self._set_phase, TeachPhase.BAGGED), ButtonStyle.PRIMARY, "bag"
                    ),
                )
            case TeachPhase.BAGGED:
                self.instruction.set(move_it)
                self.set_actions(Action(tr("Learn now"), self._learn, ButtonStyle.PRIMARY))
            case TeachPhase.READY:
                self.instruction.set(tr("There are enough shots."))
                self.set_actions(Action(tr("Learn now"), self._learn, ButtonStyle.PRIMARY))
            case TeachPhase.TESTING:
                self.instruction.set(*self._test_result())
                self.set_actions(
                    Action(tr("More shots"), partial(self._set_phase, TeachPhase.LOOSE)),
                    Action(tr("Done"), self.navigator.close_page, ButtonStyle.PRIMARY, "check"),
                )

    def lay_out(self, box: QRect) -> None:
        gap = self.px(10)
        strip_height = max(theme.MIN_TOUCH_SIZE, min(self.px(120), box.width() // 8))
        main, strip = split_rows(box, 1.0, strip_height, gap=gap)
        place((self.camera, self.instruction), split_longer_side(main, 1.0, 1.0, gap=2 * gap))
        thumbnail_width = strip.height() * 7 // 6
        row = centred(strip, ALL_SHOTS * (thumbnail_width + gap), strip.height())
        place(self.thumbnails, split_columns(row, *[1.0] * ALL_SHOTS, gap=gap))

    def on_close(self) -> None:
        self._timer.stop()

    def _refresh_thumbnails(self) -> None:
        shots = self.shots.taken
        for slot, thumbnail in enumerate(self.thumbnails):
            is_filled = slot < len(shots)
            thumbnail.image = to_image(shots[slot][::THUMBNAIL_STRIDE, ::THUMBNAIL_STRIDE]) if is_filled else None
            thumbnail.setAccessibleName(self.localizer.tr("Shot {number}", number=slot + 1))
            thumbnail.setEnabled(is_filled)
            thumbnail.setVisible(self.phase is not TeachPhase.TESTING)
            thumbnail.update()

    def _test_result(self) -> tuple[str, str]:
        """Return what to say about the last test, and its colour."""
        tr = self.localizer.tr
        if not self._has_tested:
            return tr("Learned. To test it, put it on the scale in another position."), theme.INK
        product = self.session.snapshot.products.get(self._recognised_code or "")
        if product is None:
            return tr("It is not recognised yet. Take more shots."), theme.RED
        if product.code == self._code:
            return tr("Recognised: {name}", name=product.name), theme.GREEN
        return tr("It is mistaken for {name}. Take more shots of both.", name=product.name), theme.RED

    def _set_phase(self, phase: TeachPhase) -> None:
        self.phase = phase
        self._has_tested = False
        self.navigator.redraw()

    def _watch_camera(self) -> None:
        if self.navigator.is_busy or self.isHidden() or self.phase in (TeachPhase.BAGGING, TeachPhase.READY):
            return
        view = self._current_view()
        frame = self._newest_frame()
        if view and frame and self.shots.consider(frame.pixels, view.is_loaded and view.steady, time.monotonic()):
            self.navigator.keep_awake()
            self._on_shot_taken()

    def _on_shot_taken(self) -> None:
        count = len(self.shots.taken)
        if self.phase is TeachPhase.TESTING:
            self._test(self.shots.taken.pop())
        elif self.phase is TeachPhase.LOOSE:
            self._set_phase(TeachPhase.BAGGING if count >= LOOSE_SHOTS else TeachPhase.LOOSE)
        else:
            self._set_phase(TeachPhase.READY if count == ALL_SHOTS else TeachPhase.BAGGED)

    def _drop_shot(self, slot: int) -> None:
        self.shots.drop(slot)
        previous_phases = {TeachPhase.BAGGING: TeachPhase.LOOSE, TeachPhase.READY: TeachPhase.BAGGED}
        self._set_phase(previous_phases.get(self.phase, self.phase))

    def _learn(self) -> None:
        def on_learned(result: TeachResult) -> None:
            self.shots.taken.clear()
            self._set_phase(TeachPhase.TESTING)
            if warnings := _look_alike_warnings(self.localizer, result):
                self.navigator.show_error(warnings[0])

        job = partial(self.session.photos.teach_shots, self._code, list(self.shots.taken), self.session.author)
        self.navigator.run(Permission.MANAGE_PHOTOS, job, on_learned)

    def _test(self, shot: Pixels) -> None:
        def show(code: str | None) -> None:
            self._has_tested = True
            self._recognised_code = code

        self.navigator.run(Permission.MANAGE_PHOTOS, partial(self.session.photos.recognised_as, self._code, shot), show)


class TrayPage(StaffPage):
    """Compares the ingredients seen on a tray of prepared food with the product's recipe."""

    def __init__(self, navigator: Navigator, code: str) -> None:
        super().__init__(navigator)
        self.maps = Picture(self)
        self.verdict = Text(self, 28, fill=theme.CARD)
        self._code = code
        self._check: TrayCheck | None = None

    def refresh(self) -> None:
        tr = self.localizer.tr
        product = self.session.snapshot.products[self._code]
        self.title = product.name
        self.note = tr("Do not rely on the camera for allergens. Nothing here is printed on labels.")
        self._show_verdict(product)
        from_file = partial(choose_file, self.navigator, PHOTO_SUFFIXES, self._check_photo)
        actions = [Action(tr("From a file"), from_file, icon="file")]
        kiosk = self.session.kiosk
        if kiosk and kiosk.newest_frame:
            from_camera = partial(self._check_frame, kiosk.newest_frame)
            actions.append(Action(tr("Check the tray on the scale"), from_camera, ButtonStyle.PRIMARY, "camera"))
        self.set_actions(*actions)

    def lay_out(self, box: QRect) -> None:
        place((self.maps, self.verdict), split_rows(box, 2.6, 1.0, gap=self.px(10)))

    def _show_verdict(self, product: Product) -> None:
        tr = self.localizer.tr
        lines = [tr("Its recipe: {names}", names=", ".join(product.ingredients))]
        missing = self._check.missing(product) if self._check else []
        extra = self._check.extra(product) if self._check else []
        if missing:
            lines.append(tr("Not seen: {names}", names=", ".join(missing)))
        if extra:
            lines.append(tr("Seen, but not in the recipe: {names}", names=", ".join(extra)))
        if self._check and not missing and not extra:
            lines.append(tr("The tray matches the recipe."))
        self.verdict.set("\n".join(lines), theme.RED if missing or extra else theme.INK)

    def _check_frame(self, newest_frame: Callable[[], Frame | None]) -> None:
        if frame := newest_frame():
            self._check_photo(frame.pixels)
        else:
            self.navigator.show_error(self.localizer.tr("The camera gives no picture."))

    def _check_photo(self, photo: Path | Pixels) -> None:
        def show(check: TrayCheck) -> None:
            self._check = check
            self.maps.set(to_image(check.maps))

        job = partial(self.session.photos.check_tray, self._code, photo, self.localizer.tr("Attention"))
        self.navigator.run(Permission.MANAGE_PHOTOS, job, show)

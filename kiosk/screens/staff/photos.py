"""The pages that show stored photos: those of a product, the doubtful sales to review, and similar photos."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from kiosk.messages import ngettext
from kiosk.recognition.photo_search import SimilarGroup, SimilarPhoto
from kiosk.recognition.teaching import accept_examples
from kiosk.screens.staff.common_pages import (
    HALF_WIDTH,
    ChoicePage,
    ListItem,
    ListPage,
    confirm,
    photo_box,
    split_longer_side,
)
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import inset
from kiosk.screens.widgets.buttons import ButtonStyle, Touchable
from kiosk.screens.widgets.display import Picture, Text, draw_box
from kiosk.screens.widgets.images import draw_picture
from kiosk.screens.widgets.scroller import Scroller
from kiosk.selling.product import Product
from kiosk.staff.permissions import Permission
from kiosk.staff.products import UndoStep, set_picture
from kiosk.storage.photos import Example, ExampleSource, read_examples, remove_examples

OnDone = Callable[[object], object] | None


def open_similar_photos(navigator: Navigator, photo: Path) -> None:
    """Search the store for photos like this one. If it shows several things, staff first choose one."""
    tr = navigator.localizer.tr

    def open_group(group: SimilarGroup) -> None:
        navigator.open(SimilarPhotosPage(navigator, group))

    def group_item(group: SimilarGroup) -> ListItem:
        title = group.label or tr("The whole photo")
        return ListItem(title, value=str(len(group.matches)), on_tap=partial(open_group, group), picture=photo)

    def show(groups: list[SimilarGroup]) -> None:
        if len(groups) == 1:
            open_group(groups[0])
            return
        options = [group_item(group) for group in groups]
        note = tr("The photo shows several things. Choose one.")
        navigator.open(ChoicePage(navigator, tr("Similar photos"), options, note, closes=False))

    search = partial(navigator.session.photos.find_similar, photo, navigator.track_progress)
    navigator.run(Permission.MANAGE_PHOTOS, search, show)


def _accept(navigator: Navigator, example: Example, code: str, on_done: OnDone = None) -> None:
    """Learn a photo as one of this product."""
    session = navigator.session
    job = partial(accept_examples, session.store, [example], session.author, code)
    navigator.run(Permission.MANAGE_PHOTOS, job, on_done)


def _ask_true_product(navigator: Navigator, example: Example, on_done: OnDone = None) -> None:
    def on_picked(product: Product) -> None:
        _accept(navigator, example, product.code, on_done)

    navigator.open(ProductPicker(navigator, navigator.localizer.tr("What is it?"), on_picked))


def _delete(navigator: Navigator, examples: list[Example], on_done: OnDone = None) -> None:
    session = navigator.session
    navigator.run(Permission.MANAGE_PHOTOS, partial(remove_examples, session.store, examples, session.author), on_done)


def _confirm_delete(navigator: Navigator, title: str, examples: list[Example], on_done: OnDone = None) -> None:
    tr = navigator.localizer.tr
    message = ngettext("Delete {count} photo permanently?", "Delete {count} photos permanently?", len(examples))
    question = navigator.localizer.translate(message)
    delete = partial(_delete, navigator, examples, on_done)
    confirm(navigator, title, question, delete, style=ButtonStyle.ALARM, caption=tr("Delete"))


class Thumbnail(Touchable):
    """One photo in a grid. A tap selects it, or unselects it."""

    def __init__(self, parent: QWidget, toggle: Callable[[Example], None]) -> None:
        super().__init__(parent, lambda: toggle(self._example) if self._example else None)
        self._example: Example | None = None
        self._file = Path()
        self._is_selected = False

    def set(self, example: Example, file: Path, is_selected: bool) -> None:
        self._example = example
        self._file = file
        self._is_selected = is_selected
        self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        draw_box(painter, box, theme.px(self, 16), theme.GREEN if self._is_selected else theme.LINE)
        border = theme.px(self, 12) if self._is_selected else 2
        draw_picture(painter, self, inset(box, border), self._file, theme.px(self, 14))


class PhotosPage(StaffPage):
    """The photos that the camera has learned for one product, newest first."""

    def __init__(self, navigator: Navigator, product: Product) -> None:
        super().__init__(navigator)
        self.grid = Scroller(self, lambda parent: Thumbnail(parent, self._toggle), 200, 150)
        self._code = product.code
        self._selected: set[Example] = set()

    def refresh(self) -> None:
        tr = self.localizer.tr
        stored = read_examples(self.session.store, self._code)
        examples = [example for example in reversed(stored) if example.source is not ExampleSource.DOUBTFUL]
        self._selected &= set(examples)
        self.title = self.session.snapshot.products[self._code].name
        if examples:
            note = ngettext(
                "{count} photo. Tap it if it is wrong.", "{count} photos. Tap those that are wrong.", len(examples)
            )
            self.note = self.localizer.translate(note)
        else:
            self.note = tr("It has no photos yet.")
        self.grid.show_items(self.localizer, len(examples), lambda cell, index: self._bind(cell, examples[index]))

        has_one = len(self._selected) == 1
        # A sale's photo is never shown to other shoppers.
        may_be_picture = has_one and all(example.source is ExampleSource.TAUGHT for example in self._selected)
        delete = partial(_confirm_delete, self.navigator, self.title, list(self._selected))
        self.set_actions(
            Action(tr("Use as its picture"), self._use_as_picture, enabled=may_be_picture),
            Action(tr("Similar photos"), self._show_similar, icon="search", enabled=has_one),
            Action(tr("Delete"), delete, ButtonStyle.DANGER, "close", enabled=bool(self._selected)),
        )

    def lay_out(self, box: QRect) -> None:
        self.grid.setGeometry(box)

    def _bind(self, cell: Thumbnail, example: Example) -> None:
        cell.set(example, self._file_of(example), is_selected=example in self._selected)
        cell.setAccessibleName(self.localizer.tr("Photo of {time}", time=self.localizer.date_and_time(example.time)))

    def _file_of(self, example: Example) -> Path:
        return self.session.store.paths.example_photo(example.id)

    def _toggle(self, example: Example) -> None:
        self._selected ^= {example}
        self.navigator.redraw()

    def _show_similar(self) -> None:
        (example,) = self._selected
        open_similar_photos(self.navigator, self._file_of(example))

    def _use_as_picture(self) -> None:
        def on_saved(step: UndoStep | None) -> None:
            self.session.remember_undo(step)
            self.navigator.show_message(self.localizer.tr("Saved."))

        file = self._file_of(self._selected.pop())
        job = partial(set_picture, self.session.store, self._code, file, self.session.author)
        self.navigator.run(Permission.EDIT_PRODUCTS, job, on_saved)


class PhotoReviewPage(StaffPage):
    """Shows the photos of doubtful sales one by one, and asks whether each is what it was sold as."""

    def __init__(self, navigator: Navigator) -> None:
        super().__init__(navigator)
        self.photo = Picture(self)
        self.question = Text(self, 40, bold=True)

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Doubtful sales")
        if queue := self.session.snapshot.index.doubtful:
            note = ngettext(
                "{count} photo to review. It was taken {time}.",
                "{count} photos to review. This one was taken {time}.",
                len(queue),
                time=self.localizer.date_and_time(queue[0].time),
            )
            self.note = self.localizer.translate(note)
            self._show_photo(queue[0])
        else:
            self.note = tr("A sale may take 15 minutes to show here.")
            self.photo.set(None)
            self.question.set(tr("There are no photos to review."))
            self.set_actions()

    def lay_out(self, box: QRect) -> None:
        photo, question = split_longer_side(box, 1.4, 1.0, gap=self.px(20))
        self.photo.setGeometry(photo_box(photo))
        self.question.setGeometry(question)

    def _show_photo(self, example: Example) -> None:
        navigator = self.navigator
        tr = self.localizer.tr
        file = self.session.store.paths.example_photo(example.id)
        sold_as = self.session.snapshot.products[example.product]
        self.photo.set(file)
        self.question.set(tr("It was sold as {name}. Is that right?", name=sold_as.name))
        self.set_actions(
            Action(tr("Discard the photo"), partial(_delete, navigator, [example]), ButtonStyle.DANGER),
            Action(tr("Similar photos"), partial(open_similar_photos, navigator, file)),
            Action(tr("It is something else"), partial(_ask_true_product, navigator, example)),
            Action(tr("Yes"), partial(_accept, navigator, example, example.product), ButtonStyle.PRIMARY, "check"),
        )


class SimilarPhotosPage(ListPage):
    """Lists the photos that a search found for one thing."""

    def __init__(self, navigator: Navigator, group: SimilarGroup) -> None:
        super().__init__(navigator, HALF_WIDTH, row_height=120)
        self._group = group
        self._corrected: set[Path] = set()  # those that staff have since deleted or relabelled

    def refresh(self) -> None:
        tr = self.localizer.tr
        group = self._group
        self.title = group.label or tr("Similar photos")
        if group.label:
            self.note = tr("The most alike first. Amber ones were sold or taught as something else.")
        matches = [match for match in group.matches if match.photo not in self._corrected]
        self.show_list(matches, self._match_item, tr("Nothing was found."))

    def _match_item(self, match: SimilarPhoto) -> ListItem:
        tr = self.localizer.tr
        time = self.localizer.date_and_time(match.time)
        origin = tr("Sold {time}", time=time) if match.sale else tr("Taught {time}", time=time)

        def open_match() -> None:
            self.navigator.open(MatchPage(self.navigator, match, origin, partial(self._corrected.add, match.photo)))

        return ListItem(
            match.name,
            value=tr("Flagged") if match.is_flagged else "",
            on_tap=open_match,
            remark=origin,
            picture=match.photo,
            is_warning=match.is_mismatch,
        )


class MatchPage(StaffPage):
    """Shows one similar photo. If the camera has learned it, staff can delete or relabel it."""

    def __init__(self, navigator: Navigator, match: SimilarPhoto, note: str, on_corrected: Callable[[], None]) -> None:
        super().__init__(navigator)
        self.title = match.name
        self.note = note
        self.photo = Picture(self, match.photo)
        self._example = match.example
        self._on_corrected = on_corrected

    def refresh(self) -> None:
        if self._example is None:
            return
        tr = self.localizer.tr
        delete = partial(_confirm_delete, self.navigator, self.title, [self._example], self._finish)
        relabel = partial(_ask_true_product, self.navigator, self._example, self._finish)
        self.set_actions(
            Action(tr("Delete"), delete, ButtonStyle.DANGER, "close"), Action(tr("It is something else"), relabel)
        )

    def lay_out(self, box: QRect) -> None:
        self.photo.setGeometry(photo_box(box))

    def _finish(self, _result: object) -> None:
        self._on_corrected()
        self.navigator.close_page()

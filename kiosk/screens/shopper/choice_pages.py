"""The pages with a few large tiles: the camera's suggestions, and the polite question."""

from dataclasses import replace
from itertools import pairwise

from PySide6.QtCore import QRect
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, grid, inset, place
from kiosk.screens.kit.widgets import draw_box, painting
from kiosk.screens.shopper.page import Actions, Context, Page, Prompt
from kiosk.screens.shopper.tile import Tile, face_of, face_of_group, look_alikes
from kiosk.selling.choosing import TILES
from kiosk.selling.events import Offer

BOND = 4  # pixels of the band around look-alikes


class SuggestionsPage(Page):
    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent, actions)
        self.tiles = [Tile(self, self._choose) for _ in range(TILES)]
        self._stands_for_group: str | None = None
        self._alike: list[bool] = []  # each tile and the next

    def present(self, context: Context) -> Prompt:
        view, tr = context.view, context.wording.tr
        codes = [offer.product.code for offer in view.suggestions]
        groups = [{each.code for each in look_alikes(context, code)} for code in codes]
        # No look-alike may be out of reach, or the shopper would take the one in sight for it.
        self._stands_for_group = codes[-1] if codes and not groups[-1] <= set(codes) else None
        for tile, offer in zip(self.tiles, view.suggestions, strict=False):
            if (
                self.isVisible()
                and tile.isVisible()
                and tile.offer
                and not tile.offer.product.sells_like(offer.product)
            ):
                tile.note_change()
            is_group = offer.product.code == self._stands_for_group
            tile.present(context, offer, face_of_group(context, offer) if is_group else None)
        for number, tile in enumerate(self.tiles):
            tile.setVisible(number < len(codes))
        if (alike := [first == second for first, second in pairwise(groups)]) != self._alike:
            self._alike = alike
            self.arrange(self.rect())
            self.update()
        if view.unsure:
            return Prompt(tr("Not sure. Is it one of these?"), tr("If not, tap Search."))
        return Prompt(tr("Tap your product"))

    def arrange(self, box: QRect) -> None:
        rows = 2 if box.height() > 0.62 * box.width() else 1
        places = grid(inset(box, BOND), rows, TILES // rows, self.px(14))
        if rows == 2 and self._alike[1:2] == [True]:
            places[2:] = places[:1:-1]  # so that the third stands under the second
        place(self.tiles, places)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            for (first, second), alike in zip(pairwise(self.tiles), self._alike, strict=False):
                if alike:
                    both = inset(first.geometry().united(second.geometry()), -BOND)
                    draw_box(painter, both, self.px(18) + BOND, theme.BOND)

    def _choose(self, offer: Offer) -> None:
        if offer.product.code == self._stands_for_group:
            self.act.show_look_alikes(offer.product.code)
        else:
            self.act.choose(offer)


class QuestionPage(Page):
    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent, actions)
        self.seen, self.chosen = Tile(self, self._choose_seen), Tile(self, actions.choose)
        self._seen_is_group = False

    def present(self, context: Context) -> Prompt:
        view, wording, tr = context.view, context.wording, context.wording.tr
        if question := view.question:
            seen, chosen = view.offer(question.seen), view.offer(question.chosen, question.count)
            self._seen_is_group = len(look_alikes(context, question.seen)) > 1
            face = (face_of_group if self._seen_is_group else face_of)(context, seen)
            self.seen.present(context, seen, replace(face, badge=tr("The camera sees")))
            self.chosen.present(context, chosen, replace(face_of(context, chosen), badge=tr("You chose")))
        return Prompt(wording.tr("Just to be sure: which is it?"), tr("You decide."))

    def arrange(self, box: QRect) -> None:
        height = min(box.height(), self.px(560))
        room = centred(box, min(self.px(760), height * 5 // 2), height)
        place((self.seen, self.chosen), across(room, 1.0, 1.0, gap=self.px(24)))

    def _choose_seen(self, offer: Offer) -> None:
        if self._seen_is_group:
            self.act.show_look_alikes(offer.product.code)
        else:
            self.act.choose(offer)

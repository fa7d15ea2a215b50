"""A product's tile. Under a finger it keeps what it shows, and a tap names exactly that."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from kiosk.catalog.showcase import what_differs
from kiosk.screens.kit import theme
from kiosk.screens.kit.touch import Touchable
from kiosk.screens.kit.widgets import draw_box
from kiosk.screens.shopper.face import Face, draw_face
from kiosk.screens.shopper.page import Context
from kiosk.selling.events import Offer
from kiosk.selling.pricing import TareSource
from kiosk.selling.product import Product
from kiosk.selling.units import Per


class Tile(Touchable):
    def __init__(self, parent: QWidget, choose: Callable[[Offer], None] | None = None) -> None:
        super().__init__(parent, self._tapped)
        self.offer: Offer | None = None
        self.face = Face("")
        self._choose = choose
        self._waiting = False
        self._postponed: tuple[Context, Offer, Face | None] | None = None
        self.setEnabled(choose is not None)
        self.released.connect(self._catch_up, Qt.ConnectionType.QueuedConnection)  # after the click

    def present(self, context: Context, offer: Offer, face: Face | None = None) -> None:
        self._postponed = (context, offer, face) if self.isDown() else None
        if self._postponed:
            return
        self.offer = offer
        shown = face or face_of(context, offer), context.view.waiting_for == offer.product.code
        if shown != (self.face, self._waiting):
            self.face, self._waiting = face, _ = shown
            was = face.usual_price and context.wording.tr("Was {price}", price=face.usual_price)
            self.setAccessibleName(", ".join(filter(None, (face.name, face.unit_price, was, face.total, face.action))))
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        lit = self.isDown() or self._waiting
        draw_box(painter, box, theme.px(self, 18), theme.CARD, theme.GREEN if lit else theme.LINE, 5 if lit else 2)
        draw_face(painter, self, box, self.face)

    def _catch_up(self) -> None:
        if self._postponed:
            self.present(*self._postponed)

    def _tapped(self) -> None:
        if self._choose and self.offer:
            self._choose(self.offer)


def face_of(context: Context, offer: Offer) -> Face:
    wording, product, quote = context.wording, offer.product, offer.quote
    name, remark = wording.names(product)
    store, kind = wording.settings.store, context.showcase.kinds.get(product.code)
    has_own_name = wording.language == store.language or (
        product.second_name and wording.language == store.second_language
    )
    gloss = kind.names[wording.language][0] if kind and not has_own_name and wording.language in kind.names else ""
    remark = gloss or remark
    if quote and quote.tare and quote.tare_source is TareSource.PRODUCT:
        remark = wording.tr("Tare {weight}", weight=wording.weight(quote.tare))
    return Face(
        name,
        remark,
        wording.unit_price(product),
        wording.money(product.usual_price) if product.usual_price else "",
        wording.money(quote.total) if quote else "",
        wording.tr("How many?") if product.per is Per.EACH and offer.count is None else "",
        _badge(context, product),
        context.picture_of(product),
        gloss,
    )


def face_of_group(context: Context, offer: Offer) -> Face:
    """For a tile that stands for a product and its look-alikes."""
    group = look_alikes(context, offer.product.code)
    action = context.wording.tr("{count} to choose from", count=len(group))
    face = face_of(context, context.view.offer(group[0].code))
    return replace(face, unit_price="", usual_price="", total="", action=action, badge="")


def look_alikes(context: Context, code: str) -> list[Product]:
    """With the product itself."""
    products = context.view.products
    return [products[each] for each in context.showcase.look_alikes.get(code, (code,)) if each in products]


def _badge(context: Context, product: Product) -> str:
    others = [each for each in look_alikes(context, product.code)[:9] if each.code != product.code]
    name, names = context.wording.names(product)[0], [context.wording.names(each)[0] for each in others]
    if name not in names:
        return what_differs(name, names)
    return product.origin or context.wording.tr("No. {code}", code=product.code)

"""What a tile says: the texts and the picture of one product, or of a kind with several."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kiosk.catalog.appearances import find_drawing
from kiosk.catalog.kinds.table import Kind, all_kinds
from kiosk.catalog.search import distinguishing_words
from kiosk.i18n import Localizer
from kiosk.screens.shopper.page import PageContext
from kiosk.selling.events import Offer
from kiosk.selling.pricing import TareSource
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.selling.view import Suggestion

MAX_COMPARED_NAMES = 9  # of look-alikes, when looking for the words that tell a product apart


@dataclass(frozen=True)
class TileContent:
    """The texts and the picture of one tile, ready to draw."""

    name: str
    remark: str = ""  # its name in another language, or its tare
    unit_price: str = ""
    usual_price: str = ""  # struck through
    total: str = ""
    action: str = ""  # in place of a total: what a tap leads to
    badge: str = ""  # what tells it from its look-alikes
    picture: Path | None = None
    kind_name: str = ""  # what it is, for a shopper who cannot read its name
    has_total_line: bool = True  # kept free even while there is no total yet
    opens: bool = False  # into a list of products


def offer_content(context: PageContext, offer: Offer) -> TileContent:
    """Return what the tile of an offer says."""
    localizer = context.localizer
    product = offer.product
    quote = offer.quote
    name, other_name = localizer.names(product)
    kind_name = _kind_name(context, product)
    if quote and quote.tare and quote.tare_source is TareSource.PRODUCT:
        remark = localizer.tr("Tare {weight}", weight=localizer.weight(quote.tare))
    else:
        remark = kind_name or other_name
    needs_count = product.per is Per.EACH and offer.count is None
    return TileContent(
        name=name,
        remark=remark,
        unit_price=localizer.unit_price(product),
        usual_price=localizer.money(product.usual_price) if product.usual_price else "",
        total=localizer.money(quote.total) if quote else "",
        action=localizer.tr("How many?") if needs_count else "",
        badge=_badge(context, product),
        picture=context.picture_of(product),
        kind_name=kind_name,
    )


def kind_content(context: PageContext, suggestion: Suggestion) -> TileContent:
    """Return what a tile says that opens into several products."""
    products = suggestion.products
    pictures = (context.picture_of(product) for product in products)
    kind = _common_kind(context, products)
    return TileContent(
        name=kind_title(context, suggestion),
        remark=_name_in_other_language(context, kind) if kind else "",
        unit_price=_price_range(context.localizer, products),
        action=context.localizer.tr("{count} to choose from", count=len(products)),
        picture=next(filter(None, pictures), None) or find_drawing(kind),
        opens=True,
    )


def kind_title(context: PageContext, suggestion: Suggestion) -> str:
    """Return what several products are called together, in the shopper's language."""
    localizer = context.localizer
    kind = _common_kind(context, suggestion.products)
    if kind is None or localizer.language not in kind.names:
        name, _other_name = localizer.names(suggestion.product)
        return localizer.tr("{name} and similar", name=name)
    title = kind.names[localizer.language][0]
    if suggestion.is_rest:
        # Translators: {kind} is a kind of produce in the singular, such as "apple".
        title = localizer.tr("Other {kind} varieties", kind=title)
    return _capitalise(title)


def _common_kind(context: PageContext, products: Sequence[Product]) -> Kind | None:
    """Return the narrowest kind that all the products are of, if there is one."""
    kinds = {context.catalog.kinds.get(product.code) for product in products}
    if len(kinds) > 1:
        kinds = {all_kinds()[kind.family] if kind else None for kind in kinds}
    return kinds.pop() if len(kinds) == 1 else None


def _name_in_other_language(context: PageContext, kind: Kind) -> str:
    """Return a kind's name in the first of the shop's languages that is not the shopper's."""
    store = context.localizer.settings.store
    for language in store.language, store.second_language:
        if language != context.localizer.language and language in kind.names:
            return _capitalise(kind.names[language][0])
    return ""


def _capitalise(text: str) -> str:
    return text[:1].upper() + text[1:]


def _price_range(localizer: Localizer, products: Sequence[Product]) -> str:
    """Return the lowest and highest price in the commonest unit. An ellipsis stands for prices in other units."""
    ((per, _count),) = Counter(product.per for product in products).most_common(1)
    prices = [product.price for product in products if product.per is per]
    text = localizer.price_per(max(prices), per)
    if min(prices) < max(prices):
        text = f"{localizer.money(min(prices))}–{text}"
    return text if len(prices) == len(products) else f"{text}, …"


def _kind_name(context: PageContext, product: Product) -> str:
    """Return the name of the product's kind in the shopper's language, unless the product has a name in it."""
    language = context.localizer.language
    store = context.localizer.settings.store
    if language == store.language or (product.second_name and language == store.second_language):
        return ""
    kind = context.catalog.kinds.get(product.code)
    return kind.names[language][0] if kind and language in kind.names else ""


def _badge(context: PageContext, product: Product) -> str:
    """Return what tells a product from its look-alikes: words of its name, else its origin, else its number."""
    localizer = context.localizer
    products = context.view.products
    look_alikes = [products[code] for code in context.catalog.look_alikes.get(product.code, ()) if code in products]
    group = look_alikes[:MAX_COMPARED_NAMES]
    name = localizer.names(product)[0]
    other_names = [localizer.names(other)[0] for other in group if other.code != product.code]
    if name not in other_names:
        return distinguishing_words(name, other_names)
    return product.origin or localizer.tr("No. {code}", code=product.code)

"""The catalog as shoppers meet it: in order, with look-alikes together, and searchable. It holds no prices."""

import re
from collections.abc import Iterable, Sequence
from operator import attrgetter

from kiosk.catalog.appearances import group_by_appearance, kind_of
from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.kinds.lexicon import normalize_name
from kiosk.catalog.search import ProductSearch
from kiosk.selling.product import Product
from kiosk.settings.schema import StoreSettings

MAX_RESULTS = 300  # one more letter is quicker than thirty pages
_WORD = re.compile(f"[{HAN}]|[^\\W_{HAN}]+")


class ShopperCatalog:
    def __init__(self, products: Sequence[Product], store: StoreSettings) -> None:
        self._groups = [
            sorted(group, key=lambda each: len(each.name)) for group in group_by_appearance(products, store.language)
        ]
        self.kinds = {each.code: kind_of(each, store.language) for each in products}
        self.families = {code: kind.family for code, kind in self.kinds.items() if kind}
        self.categories = list(dict.fromkeys(each.category for each in products if each.category))
        self.look_alikes = {
            product.code: codes for group in self._groups if (codes := _codes(group))[1:] for product in group
        }
        reads_chinese = "zh" in (store.language, store.second_language)
        self.search = ProductSearch([(each, self.kinds[each.code]) for each in products], reads_chinese)
        self._orders = {second: self._in_order(second) for second in (False, True)}

    def list_codes(self, by_second_name: bool, category: str | None) -> list[str]:
        return [each.code for each in self._orders[by_second_name] if category in (None, each.category)]

    def find_codes(self, typed: str, pinyin_first: bool) -> list[str]:
        """Best first, and each followed by those of its look-alikes that fit too."""
        codes, first = self.search.find(typed, pinyin_first)[:MAX_RESULTS], dict[str, int]()
        return sorted(codes, key=lambda code: first.setdefault(self.look_alikes.get(code, (code,))[0], len(first)))

    def _in_order(self, second: bool) -> list[Product]:
        groups = sorted(
            self._groups, key=lambda group: alphabetical_key((second and group[0].second_name) or group[0].name)
        )
        return [product for group in groups for product in group]


def alphabetical_key(name: str) -> str:
    if not HAS_HAN.search(name):
        return normalize_name(name)
    from pypinyin import lazy_pinyin

    return normalize_name(" ".join(lazy_pinyin(name[:8])))


def distinguishing_words(name: str, others: Sequence[str]) -> str:
    """The words of a name that not all of its look-alikes have, such as "Organic"."""
    theirs = [{_stem(word) for word in _WORD.findall(other)} for other in others]
    own = [word for word in _WORD.finditer(name) if not all(_stem(word[0]) in each for each in theirs)]
    return name[own[0].start() : own[-1].end()] if own else ""


def _stem(word: str) -> str:
    return normalize_name(word).removesuffix("s")


def _codes(group: list[Product]) -> tuple[str, ...]:
    return tuple(each.code for each in group)


def display_fingerprint(products: Iterable[Product]) -> int:
    """Differs when more than prices or stock have changed."""
    fields = attrgetter("code", "name", "second_name", "category", "kind", "looks_like", "on_sale", "picture", "recipe")
    return hash(tuple(map(fields, products)))

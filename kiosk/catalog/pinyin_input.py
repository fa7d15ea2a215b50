"""Turns pinyin into Chinese characters, for a keyboard with no input method behind it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from pypinyin import Style, lazy_pinyin, pinyin
from pypinyin.constants import PHRASES_DICT

from kiosk.catalog.cells import HAN
from kiosk.catalog.kinds.table import all_kinds

MOST_CANDIDATES = 150
# What shops write beside a kind's name.
_SHOP_WORDS = (
    "有机 特价 本地 进口 国产 精品 精选 散装 新鲜 蔬菜 水果 叶菜 熟食 干果 超市 生鲜 冷藏 保存 产地 中国 "
    "山东 云南 海南 广东 "
    "广西 四川 浙江 江苏 福建 新疆 陕西 河南 河北 湖南 湖北 安徽 辽宁 台湾 泰国 越南 智利"
)


class PinyinInput:
    def __init__(self, own_words: Iterable[str]) -> None:
        """The shop's own names come first, then produce, then single characters by how common they are."""
        self._words = _by_pinyin(word for text in own_words for word in re.findall(f"[{HAN}]{{2,8}}", text))
        self._tables = self._words, _produce(), _characters()

    def candidates(self, letters: str) -> list[tuple[str, int]]:
        """Each with the number of letters that it stands for; those for more letters first."""
        found: dict[str, int] = {}
        for length in range(len(letters), 0, -1):
            for table in self._tables:
                for word in table.get(letters[:length], ()):
                    found.setdefault(word, length)
            if length == len(letters):  # a word that is half typed
                begun = (
                    word
                    for table in self._tables[:2]
                    for key in table
                    if key.startswith(letters)
                    for word in table[key]
                )
                found |= {word: length for word in list(begun)[:9] if word not in found}
        return list(found.items())[:MOST_CANDIDATES]


def _by_pinyin(words: Iterable[str]) -> dict[str, list[str]]:
    table = defaultdict(list)
    for word in dict.fromkeys(words):
        syllables = lazy_pinyin(word)
        for key in {"".join(syllables), "".join(each[0] for each in syllables)}:
            table[key].append(word)
    return table


@cache
def _produce_words() -> list[str]:
    names = [name for rank in range(3) for kind in all_kinds().values() for name in kind.names["zh"][rank : rank + 1]]
    return [word for word in (*names, *_SHOP_WORDS.split()) if re.fullmatch(f"[{HAN}]{{2,}}", word)]


@cache
def _produce() -> dict[str, list[str]]:
    return _by_pinyin(_produce_words())


@cache
def _characters() -> dict[str, list[str]]:
    """Those of GB 2312, and the rarer ones in produce names."""
    rows = (bytes([row, cell]) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    uses = Counter("".join(PHRASES_DICT)) + Counter("".join(_produce_words()) * 200)
    characters = {*b"".join(rows).decode("gb18030"), *"".join(_produce_words())}
    readings = {
        each: pinyin(each, Style.NORMAL, heteronym=True)[0]
        for each in sorted(characters, key=lambda each: (-uses[each], each))
    }
    table = defaultdict(list)
    for rank in range(3):  # a character's rarer readings come after all usual ones
        for character, syllables in readings.items():
            for syllable in syllables[rank : rank + 1]:
                table[syllable].append(character)
    return table

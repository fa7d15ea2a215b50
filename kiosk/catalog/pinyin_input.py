"""Turn pinyin into Chinese characters, for an on-screen keyboard that has no input method behind it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from pypinyin import Style, lazy_pinyin, pinyin
from pypinyin.constants import PHRASES_DICT

from kiosk.catalog.cells import HAN
from kiosk.catalog.kinds.table import all_kinds

MAX_CANDIDATES = 150
MAX_COMPLETIONS = 9  # of a word that is half typed
MAX_NAMES_PER_KIND = 3
MAX_READINGS = 3  # of one character
PRODUCE_WEIGHT = 200  # a character in a produce name counts as so many uses in ordinary phrases
_WORD = re.compile(f"[{HAN}]{{2,8}}")
# What shops write beside a kind's name.
_SHOP_WORDS = (
    "有机 特价 本地 进口 国产 精品 精选 散装 新鲜 蔬菜 水果 叶菜 熟食 干果 超市 生鲜 冷藏 保存 产地 中国 "
    "山东 云南 海南 广东 广西 四川 浙江 江苏 福建 新疆 陕西 河南 河北 湖南 湖北 安徽 辽宁 台湾 泰国 越南 智利"
)

PinyinTable = dict[str, list[str]]  # for typed letters, the words or characters that they may stand for


class PinyinInput:
    """Offers the shop's own words first, then names of produce, then single characters by how common they are."""

    def __init__(self, own_words: Iterable[str]) -> None:
        """Take the shop's words from texts such as its product names."""
        own_table = _index_words(word for text in own_words for word in _WORD.findall(text))
        self._word_tables = [own_table, _produce_table()]
        self._tables = [*self._word_tables, _character_table()]

    def candidates(self, letters: str) -> list[tuple[str, int]]:
        """Return each candidate with the number of letters that it uses up, those that use more first."""
        found: dict[str, int] = {}
        for length in range(len(letters), 0, -1):
            for table in self._tables:
                for word in table.get(letters[:length], ()):
                    found.setdefault(word, length)
            if length == len(letters):
                for word in islice(self._completions(letters), MAX_COMPLETIONS):
                    found.setdefault(word, length)
        return list(found.items())[:MAX_CANDIDATES]

    def _completions(self, letters: str) -> Iterator[str]:
        """Yield the words whose pinyin begins with the letters."""
        for table in self._word_tables:
            for key, words in table.items():
                if key.startswith(letters):
                    yield from words


def _index_words(words: Iterable[str]) -> PinyinTable:
    """Index words by their whole pinyin and by its initials."""
    table = defaultdict(list)
    for word in dict.fromkeys(words):
        syllables = lazy_pinyin(word)
        initials = [syllable[0] for syllable in syllables]
        for key in {"".join(syllables), "".join(initials)}:
            table[key].append(word)
    return table


@cache
def _produce_words() -> list[str]:
    """Return every kind's usual Chinese name, then the less usual ones, then the shops' words."""
    words = []
    for rank in range(MAX_NAMES_PER_KIND):
        words += [kind.names["zh"][rank] for kind in all_kinds().values() if len(kind.names["zh"]) > rank]
    words += _SHOP_WORDS.split()
    return [word for word in words if re.fullmatch(f"[{HAN}]{{2,}}", word)]


@cache
def _produce_table() -> PinyinTable:
    return _index_words(_produce_words())


@cache
def _character_table() -> PinyinTable:
    """Index the characters of GB 2312, and the rarer ones in produce names, with the most common first."""
    gb2312 = b"".join(bytes([row, cell]) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    in_produce = "".join(_produce_words())
    uses = Counter("".join(PHRASES_DICT)) + Counter(in_produce * PRODUCE_WEIGHT)
    characters = sorted({*gb2312.decode("gb18030"), *in_produce}, key=lambda character: (-uses[character], character))
    readings = {character: pinyin(character, Style.NORMAL, heteronym=True)[0] for character in characters}
    table = defaultdict(list)
    for rank in range(MAX_READINGS):  # a character's rarer readings come after all usual ones
        for character, syllables in readings.items():
            if len(syllables) > rank:
                table[syllables[rank]].append(character)
    return table

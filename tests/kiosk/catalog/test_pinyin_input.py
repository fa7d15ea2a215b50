"""Typed pinyin offers the words that a shop needs."""

import pytest

from kiosk.catalog.pinyin_input import PinyinInput


@pytest.mark.parametrize(
    ("letters", "word", "used"),
    [("jiaobai", "茭白", 7), ("jc", "韭菜", 2), ("xiaowang", "小", 4), ("wang", "王", 4), ("tsb", "特色包", 3)],
)
def test_pinyin_candidates(letters, word, used):
    assert (word, used) in PinyinInput(["特色包"]).candidates(letters)[:8]

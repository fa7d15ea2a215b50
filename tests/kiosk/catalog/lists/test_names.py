"""A name that is a number, an error or text in another code page is refused, and unusual real names pass."""

from decimal import Decimal

import pytest

from kiosk.errors import UserError
from testkit.price_lists import read_list


@pytest.mark.parametrize(
    ("region", "name", "cause"),
    [
        ("eu", b"#N/A", "error of a formula"),
        ("eu", b"#REF!", "error of a formula"),
        ("eu", b"1300001", "only a number"),
        ("eu", "菠菜".encode("gbk"), "garbled"),
        ("eu", "梨".encode("gbk"), "garbled"),
        ("eu", "Яблоки".encode("cp1251"), "garbled"),
        ("eu", "Möhren".encode().decode("cp1252").encode(), "garbled"),
        ("cn", "Möhren".encode("cp1252"), "garbled"),
        ("cn", "楼".encode("gbk"), "garbled"),  # in UTF-8, these bytes are ¥
    ],
)
def test_a_cell_that_is_not_a_name_is_refused(region, name, cause):
    with pytest.raises(UserError, match=f"line 2: .*{cause}"):
        read_list(b"code,name,price,per\n1," + name + b",1.00,kg\n2,Leek,1.00,kg", region)


@pytest.mark.parametrize(
    "name", ["Größe ½", "Açaí", "Pääryna", "«Pêche» à l'eau", "Œuf", "鳳梨 Gold", "Fuji蘋果", "7up", "#1 Yams"]
)
def test_unusual_names_are_accepted(name):
    assert read_list(f"code;name;price;per\n1;{name};1;kg").added[0].name == name


def test_a_noncharacter_is_dropped():
    assert read_list("code,name,price,per\n1,Le\ufffeek\uffff,1.00,kg").added[0].name == "Leek"


@pytest.mark.parametrize("names", [["Яблоки"], ["Груши", "Репа"], ["ЯБЛОКИ"], ["репа «Белая»"]])
def test_cyrillic_is_not_read_as_chinese(names):
    rows = "".join(f"{code},{name},5.80,kg\n" for code, name in enumerate(names, 1))
    with pytest.raises(UserError, match="UTF-8"):
        read_list(f"code,name,price,per\n{rows}".encode("cp1251"), "cn")


@pytest.mark.parametrize("name", ["绿葡萄", "山药", "芫荽", "芋頭", "藕"])
def test_a_lone_chinese_name_that_is_also_cyrillic_or_utf8_is_read_as_chinese(name):
    assert read_list(f"code,name,price,per\n1,{name},5.80,kg".encode("gbk"), "cn").added[0].name == name


@pytest.mark.parametrize("name", ["小票", "一品", "平原"])
def test_another_lone_chinese_word_that_is_also_utf8_is_refused(name):
    with pytest.raises(UserError, match=f'may be in UTF-8 or in gb18030, where it holds "{name}". Save it as xlsx'):
        read_list(f"code,name,price,per\n1,{name},5.80,kg".encode("gbk"), "cn")


@pytest.mark.parametrize("name", ["苹果", "香蕉", "Möhren", "Café", "Яблоки", "Figs ¥"])
def test_a_lone_word_in_utf8_is_read_in_a_chinese_store(name):
    assert read_list(f"code,name,price,per\n1,{name},5.80,kg", "cn").added[0].name == name


def prices_in(content):
    try:
        return [(new.price, new.per) for new in read_list(content, "cn").added]
    except UserError:
        return None


@pytest.mark.parametrize(
    "content",
    [
        "code,name,price,per\n1,Figs 2{},5.80,kg",
        "code,name,price,per\n1,Figs,{}5.80,kg",
        "code,name,price,per\n1,Figs,5.8{},kg",
        "code,name,price,per\n1,Figs,5.80,{}kg",
        "code,name,price{},per\n1,Figs,5.80,kg",
        "2{}\ncode,name,price,per\n1,Figs,5.80,kg",
    ],
)
def test_a_lone_chinese_character_that_is_taken_for_a_western_sign_never_changes_a_price(content):
    for code_point in range(0xA1, 0x180):  # each of these signs and letters, in UTF-8, is a character in GBK
        data = content.format(chr(code_point)).encode()
        assert prices_in(data) in (None, [(Decimal("5.80"), "kg")]), data

"""The lists of a product's fields agree with the product itself, the settings and the reader of price lists."""

from dataclasses import fields

import pytest

from kiosk.catalog.fields import COLUMN_LABELS, FIELD_NAMES, IGNORE, OPTIONAL_ATTRIBUTES, TEXT_FIELDS
from kiosk.errors import UserError
from kiosk.selling.product import Product
from kiosk.settings import schema
from testkit.price_lists import read_list
from testkit.products import product


def test_every_field_is_required_or_has_an_attribute():
    assert FIELD_NAMES.keys() - OPTIONAL_ATTRIBUTES.keys() == {"code", "name", "price", "per"}
    assert set(OPTIONAL_ATTRIBUTES.values()) <= {field.name for field in fields(Product)}


def test_the_settings_accept_every_answer_about_a_column():
    assert {*schema.COLUMN_NAMES, schema.IGNORE} == {*COLUMN_LABELS, IGNORE}


@pytest.mark.parametrize("field", [*TEXT_FIELDS, "variation"])
def test_a_price_that_a_comma_has_split_into_a_text_column_is_refused(field):
    # In dollars, and with no row longer than another, only the column's field shows that 49 does not belong there.
    content = f"code,price,{COLUMN_LABELS[field]}\n4041,2,49\n4042,3.10,lb\n4043,1.10,lb"
    with pytest.raises(UserError, match=r'line 2: ("2,49" may be one price|the name "49" is only a number)'):
        read_list(content, "us", present=[product("4041", "Leeks", "2.20", "lb")])

"""The lists of a product's fields agree with the product itself and with the settings."""

from dataclasses import fields

from kiosk.catalog.fields import COLUMN_NAMES, FIELD_NAMES, IGNORE, OPTIONAL_ATTRIBUTES
from kiosk.selling.product import Product
from kiosk.settings import schema


def test_every_field_is_required_or_has_an_attribute():
    assert FIELD_NAMES.keys() - OPTIONAL_ATTRIBUTES.keys() == {"code", "name", "price", "per"}
    assert set(OPTIONAL_ATTRIBUTES.values()) <= {field.name for field in fields(Product)}


def test_the_settings_accept_every_answer_about_a_column():
    assert {*schema.COLUMN_NAMES, schema.IGNORE} == {*COLUMN_NAMES, IGNORE}

"""The names of a product's fields, and how words are compared."""

from kiosk.catalog.cells import fold as fold
from kiosk.errors import say

IGNORE = "ignore"

FIELD_NAMES = {
    "code": say("code"),
    "name": say("name"),
    "price": say("price"),
    "per": say("unit"),
    "second_name": say("second name"),
    "category": say("category"),
    "tare": say("tare"),
    "shelf_life": say("shelf life"),
    "origin": say("origin"),
    "note": say("label note"),
    "till_code": say("till code"),
    "ean": say("EAN"),
    "gtin": say("GTIN"),
    "recipe": say("recipe"),
    "piece": say("piece word"),
}
# What staff can say that a column of a price list is.
COLUMN_NAMES = FIELD_NAMES | {
    "variation": say("variation"),
    "by_weight": say("sold by weight"),
    "status": say("status"),
}

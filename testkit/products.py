"""Sample products, and the rules and settings that they are sold under."""

import tomllib
from decimal import Decimal

import tomlkit

from kiosk.selling.barcodes import Barcodes, parse_patterns
from kiosk.selling.pricing import Rules
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.storage.catalog import edit_products


def barcodes(layout, gtin=""):
    """Return barcodes that use one pattern for weighed goods and for pieces."""
    return Barcodes(parse_patterns(layout), parse_patterns(layout, for_pieces=True), gtin)


def product(code, name, amount, per="kg", **fields):
    return Product(code, name, Decimal(amount), Per(per), **fields)


RULES = Rules(
    unit="kg",
    capacity_grams=Decimal(15_000),
    minimum_grams=Decimal(40),
    bag_grams=Decimal(10),
    currency_decimals=2,
    price_step=Decimal("0.01"),
    barcodes=barcodes("23IIIIIPPPPPC"),
    heaviest_container_grams=Decimal(2000),
)

APPLE = product("3001", "Apples", "3.99")
BANANA = product("4011", "Bananas", "5.32")
AVOCADO = product("4046", "Avocado", "1.49", "each")
CARROT = product("4562", "Carrots", "0.99")
TOMATO = product("4664", "Tomatoes", "2.30", tare_grams=Decimal(120))
TRUFFLE = product("7001", "Truffle", "1250.00")
ORGANIC_BANANA = product("94011", "Organic Bananas", "6.49")
PRODUCTS = (APPLE, BANANA, AVOCADO, CARROT, TOMATO, TRUFFLE, ORGANIC_BANANA)

# Rows of code,name,price,per. One code has leading zeros, and one name looks like markup.
PRICE_LIST_ROWS = [
    "4011,Bananas,5.32,kg",
    "00021,Apples,3.99,kg",
    "4046,Avocado,1.49,each",
    "9,[b]House special[/b],1,100g",
]


def add_products(store, *products):
    """Add products to a store, or change those that it has."""
    edit_products(store, lambda _catalog: products, "test")


def with_settings(**sections):
    """Return a function that edits the text of settings.toml, such as with_settings(scale={"unit": "lb"})."""

    def edit(text):
        values = tomllib.loads(text)
        for name, changes in sections.items():
            values[name] = values.get(name, {}) | changes
        return tomlkit.dumps(values)

    return edit

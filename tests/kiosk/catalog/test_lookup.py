"""Staff can name a product by its code, its name or both."""

import pytest

from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError
from testkit.products import product


def test_products_are_found_as_folders_are_named():
    index = ProductIndex(
        [product("00101", "Red Bell Pepper", "1"), product("2", "Pêche", "1"), product("3", "Peche", "1")]
    )
    assert {index.find(name).code for name in ("00101", "101", "red-bell_pepper", "00101 Red Bell Pepper")} == {"00101"}
    assert index.find("Pe\u0302che").code == "2"
    with pytest.raises(UserError, match="fits the products 2, 3"):
        index.find("PECHE")

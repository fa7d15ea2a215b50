"""A changed byte in a scale's change log never becomes a price, there or at the hub."""

from contextlib import suppress
from datetime import timedelta
from unittest.mock import patch

import pytest

from kiosk.hub import change_sync
from kiosk.storage.database import StorageError
from testkit.hub import edit, price_of, sync
from testkit.products import APPLE

LOGGED_PRICE = b'"7.77'

either_copy = pytest.mark.parametrize("find", [bytes.find, bytes.rfind], ids=["first copy", "last copy"])


def damage_logged_price(store, find):
    """Turn 7.77 into 7.71 in one of the places where the database's file holds it."""
    with store.database.read() as connection:
        connection.connection.driver_connection.executescript("VACUUM; BEGIN")  # drops stale images of the row
    store.close()
    content = bytearray(store.database.path.read_bytes())
    start = find(bytes(content), LOGGED_PRICE)
    assert start > 0
    content[start + len(LOGGED_PRICE) - 1] = ord("1")
    store.database.path.write_bytes(content)


@either_copy
@pytest.mark.parametrize("is_dated", [False, True])
def test_a_damaged_price_is_not_sent(chain, scale, find, is_dated):
    edit(scale, APPLE, price="7.77")
    if is_dated:  # by a sync that was cut off before it sent anything
        with patch.object(change_sync, "insert_new_rows", side_effect=ConnectionError), suppress(ConnectionError):
            sync(scale)
    damage_logged_price(scale, find)
    with pytest.raises(StorageError, match="is damaged"):
        sync(scale)
    assert chain.query("SELECT count(*) FROM changes WHERE after ->> 'amount' LIKE '7.7%'") == [(0,)]


@either_copy
def test_a_damaged_price_is_not_replayed(pair, find):
    one, two = pair
    edit(one, APPLE, price="7.77")
    sync(one, two)
    damage_logged_price(two, find)
    edit(one, APPLE, one.now() + timedelta(hours=5), price="8.00")
    sync(one)
    with pytest.raises(StorageError, match="is damaged"):
        sync(two)
    assert price_of(two, APPLE) == "7.77"

"""A chain of stores around a real hub, and short ways to edit, sync and inspect them."""

import shutil
import uuid
from contextlib import closing
from decimal import Decimal

import psycopg
from psycopg.types.json import Json

from kiosk.backup.audit import describe_break
from kiosk.hub.admin import set_up_hub
from kiosk.hub.audit import audit_ledger
from kiosk.hub.connection import Hub
from kiosk.hub.join import join_hub
from kiosk.hub.sales_source import open_hub_for_sales
from kiosk.hub.sync import sync_all
from kiosk.staff.products import change_product
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.store import Store


class Chain:
    """Sets up a hub, and makes stores that join it."""

    def __init__(self, url, make_store):
        self.url = url  # the owner's
        self.database = url.rpartition("/")[2]
        self._make_store = make_store
        self._opened = []
        set_up_hub(url)

    def add(self, name, branch="High Street", products=(), url=None, **options):
        """Return a new store that has joined the hub and synced."""
        store = self._make_store(products=products)
        join_hub(store, url or self.url, name, branch, **options)
        sync(store)
        return store

    def office(self, branch=None):
        """Return a new office; without a branch, the head office."""
        return self.add("Office", branch, is_office=True)

    def copy_of(self, store, name):
        """Copy a store's folder, and open the copy."""
        store.close()
        return self.open(shutil.copytree(store.folder, store.folder.with_name(name)))

    def open(self, folder):
        """Open a store, which is closed with the chain."""
        store = Store(folder)
        self._opened.append(store)
        return store

    def connect(self, store=None):
        """Connect to the hub's database as its owner, or with a store's own login."""
        return psycopg.connect(store.settings.hub.url if store else self.url, autocommit=True)

    def query(self, statement):
        with self.connect() as connection:
            return connection.execute(statement).fetchall()

    def insert_change(self, store, subject, key, after, before=None, **columns):
        """Insert a change by hand. Without a store it is the owner's, unchecked like one of release 0.4.0."""
        row = {"uuid": str(uuid.uuid4()), "time": "now", "author": "Eve", "subject": subject, "key": key} | columns
        if before is not None:
            row["before"] = Json(before)
        if after is not None:
            row["after"] = Json(after)
        placeholders = ", ".join(["%s"] * len(row))
        with self.connect(store) as connection:
            connection.execute("SET timezone = 'UTC'")
            connection.execute(f"INSERT INTO changes ({', '.join(row)}) VALUES ({placeholders})", list(row.values()))

    def close(self):
        for store in self._opened:
            store.close()


def sync(*stores):
    """Sync the stores in this order, and return the last one's totals."""
    for store in stores:
        with closing(Hub(store.settings.hub.url)) as hub:
            totals = sync_all(store, hub)
    return totals


def edit(store, product, starts=None, **values):
    """Change a product's fields as the clerk Kim. A price is given as text."""
    if "price" in values:
        values["price"] = Decimal(values["price"])
    change_product(store, product.code, "Kim", starts, **values)


def price_of(store, product, now=None):
    """Return the product's price in this store, as text."""
    return next(str(listed.price) for listed in read_products(store, now) if listed.code == product.code)


def alerts_of(store):
    return [(alert.kind, alert.subject) for alert in read_open_alerts(store)]


def audit_messages(store):
    """Audit the ledger as `sales verify` does. Return the sentences of its breaks, and its notes."""
    with open_hub_for_sales(store) as hub:
        result = audit_ledger(store, hub)
    return [describe_break(found) for found in result.breaks], result.notes

"""A real hub, and stores that join it."""

import shutil
import uuid
from contextlib import closing

import psycopg
from psycopg.types.json import Json

from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import Hub
from kiosk.hub.join import join_hub
from kiosk.hub.sync import sync_all
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.store import Store


class Chain:
    def __init__(self, url, make_store):
        self.url, self._make_store, self._opened = url, make_store, []
        self.database = url.rpartition("/")[2]
        set_up_hub(url)

    def add(self, name, branch="High Street", products=(), url=None, **options):
        store = self._make_store(products=products)
        join_hub(store, url or self.url, name, branch, **options)
        sync(store)
        return store

    def office(self, branch=None):
        return self.add("Office", branch, is_office=True)

    def copy_of(self, store, name):
        store.close()
        return self.open(shutil.copytree(store.folder, store.folder.with_name(name)))

    def open(self, folder):
        self._opened.append(store := Store(folder))
        return store

    def connect(self, store=None):
        """As the owner, or with a scale's own login."""
        return psycopg.connect(store.settings.hub.url if store else self.url, autocommit=True)

    def ask(self, query):
        with self.connect() as connection:
            return connection.execute(query).fetchall()

    def log(self, store, subject, key, after, before=None, **more):
        """Insert a change by hand. Without a store it is the owner's, unchecked like one of release 0.4.0."""
        row = {"uuid": str(uuid.uuid4()), "time": "now", "author": "Eve", "subject": subject, "key": key} | more
        row |= {name: Json(value) for name, value in (("before", before), ("after", after)) if value is not None}
        with self.connect(store) as connection:
            places = ", ".join(["%s"] * len(row))
            connection.execute("SET timezone = 'UTC'")
            connection.execute(f"INSERT INTO changes ({', '.join(row)}) VALUES ({places})", list(row.values()))

    def close(self):
        for store in self._opened:
            store.close()


def sync(*stores):
    for store in stores:
        with closing(Hub(store.settings.hub.url)) as hub:
            moved = sync_all(store, hub)
    return moved


def price_of(store, product, now=None):
    return next(str(each.price) for each in read_products(store, now) if each.code == product.code)


def alerts_of(store):
    return [(alert.kind, alert.subject) for alert in read_open_alerts(store)]

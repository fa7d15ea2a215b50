"""A known catalog, written in a random way, is read as that catalog or refused."""

import csv
import io
import os
import random
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from kiosk.errors import UserError
from testkit.price_lists import read_list

LISTS = int(os.environ.get("GREENGROCER_RANDOM_LISTS", "2000"))

CODES = ["code", "PLU", "SKU", "Art.-Nr.", "Item No", "货号", "Référence", "Código", "Tuotenumero", "Varenr."]
NAMES = ["name", "Description", "Bezeichnung", "品名", "Désignation", "Nombre", "Omschrijving", "Megnevezés"]
UNITS = ["unit", "UOM", "Einheit", "单位", "Unité", "Unidad", "Eenheid", "Egység"]
SELLING = [
    *("Price", "Retail price", "Sales Price", "Selling price", "Unit price", "Verkaufspreis", "VK", "Preis (VK)"),
    *("Preis brutto", "售价", "零售价", "Prix de vente", "Prix TTC", "PVP", "Precio", "Prezzo", "Verkoopprijs", "Cena"),
    *("Eladási ár", "Shelf", "Price incl. VAT", "new_price", "sellPrice"),
]
# Each says that it is not what shoppers pay, some in words that the product does not know.
DECOYS = [
    *("Cost", "Cost price", "Price (cost)", "Purchase price", "Wholesale price", "Member price", "Old price", "EK"),
    *("Preis (EK)", "Einkaufspreis", "Preis netto", "Nettopreis", "Alter Preis", "进价", "会员价", "批发价", "成本价"),
    *("Prix d'achat", "Prix HT", "Ancien prix", "Precio de compra", "Precio sin IVA", "Inkoopprijs", "Cena netto"),
    *(
        "Price excl. VAT",
        "Price (last week)",
        "Price paid to grower",
        "Landed price",
        "Price (restaurants)",
        "Price B2B",
    ),
    *(
        "Beszerzési ár",
        "Gastropreis",
        "Preis Händler",
        "团购价",
        "Price + VAT",
        "price_net",
        "buyPrice",
        "Compare at price",
    ),
]
PLAIN = ["Price", "Unit price", "Precio", "Prezzo", "Cena", "VK", "售价"]  # these do not say whether tax is included
UNKNOWN_GROSS = ["Endbetrag", "Zu zahlen", "Fizetendő", "实付"]
TAX_RATES = [Decimal("0.055"), Decimal("0.07"), Decimal("0.13"), Decimal("0.2")]
OTHERS = {"Stock": "17", "Supplier": "Acme", "VAT %": "7", "Notes": "2 left", "Margin": "0.35", "Updated": "2030-01-31"}
WORDS = ["Leek", "Pêche", "Möhren", "菠菜", "Kale, curly", 'Figs "Bursa"', "Jalapeño", "Яблоки", "Dill; fresh", "山药"]
# How each region writes a unit, and how many grams that is. A piece has none.
WEIGHTS = {
    "eu": {"kg": 1000, "Kilo": 1000, "100g": 100, "250 g": 250, "500g": 500, "50 g": 50, "125g": 125},
    "cn": {"斤": 500, "公斤": 1000, "500g": 500, "两": 50, "千克": 1000},
    "us": {"lb": Decimal("453.59237"), "LB": Decimal("453.59237"), "oz": Decimal("28.349523125")},
}
PIECES = ["each", "Stück", "bunch", "盒", "Units", "pcs"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030", "cp1251"]
SIGNS = {"eu": "€", "cn": "元", "us": "$"}
STORED_GRAMS = {"kg": 1000, "500g": 500, "100g": 100, "lb": Decimal("453.59237")}


class UnitPlace(Enum):
    COLUMN = auto()
    HEADER = auto()
    CELL = auto()


@dataclass
class Row:
    code: int
    name: str
    price: Decimal
    unit: str


class RandomList:
    """A random catalog in `rows`, written into `data` as a shop of `region` might write it."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.region = rng.choice(list(WEIGHTS))
        self.unit_place = rng.choice([UnitPlace.COLUMN, *UnitPlace])
        self.in_cents = self.unit_place is not UnitPlace.CELL and rng.random() < 0.15
        self.point = rng.choice(".,") if self.region == "eu" else "."
        self.trims_zeros = rng.random() < 0.3
        self.rows = self.make_rows()
        self.data = self.encode(self.write(self.make_columns()))

    def make_rows(self):
        rng = self.rng
        units = [*WEIGHTS[self.region], *PIECES]
        if self.unit_place is UnitPlace.HEADER:
            units = [rng.choice(units)]
        rows = []
        for code in rng.sample(range(1, 9999), rng.randint(1, 6)):
            step = rng.choice([1, 1, 10, 100])  # cents; round prices lose their decimals
            price = Decimal(step * rng.randint(1, 3000 // step)).scaleb(-2)
            rows.append(Row(code=code, name=rng.choice(WORDS), price=price, unit=rng.choice(units)))
        return rows

    def make_columns(self):
        """Return the cells of each column, by its title."""
        rng = self.rng
        title = self.price_title()
        columns = {
            rng.choice(CODES): [row.code for row in self.rows],
            rng.choice(NAMES): [row.name for row in self.rows],
            title: [self.price_cell(row) for row in self.rows],
        }
        if self.unit_place is UnitPlace.COLUMN:
            columns[rng.choice(UNITS)] = [row.unit for row in self.rows]
        for decoy in rng.sample(DECOYS, rng.choice([0, 1, 1, 2, 3])):
            cents = [rng.randint(1, int(row.price * 110)) for row in self.rows]
            columns[decoy] = [self.figure(Decimal(amount).scaleb(-2)) for amount in cents]
        for other in rng.sample(list(OTHERS), rng.randint(0, 2)):
            columns[other] = [OTHERS[other]] * len(self.rows)
        if self.region != "us" and self.unit_place is UnitPlace.COLUMN and title in PLAIN and rng.random() < 0.5:
            columns |= self.net_price_columns(title)
        return columns

    def net_price_columns(self, title):
        """Return a price before tax under the plain title, and one more column that alone shows this."""
        rng = self.rng
        rate = rng.choice(TAX_RATES)
        columns = {title: [self.figure(round(row.price / (1 + rate), 2)) for row in self.rows]}
        if rng.random() < 0.5:
            columns[rng.choice(UNKNOWN_GROSS)] = [self.figure(row.price) for row in self.rows]
        else:
            columns[rng.choice(["Tax", "MwSt", "TVA"])] = [rng.choice(["excl.", "zzgl. 7%", "HT"])] * len(self.rows)
        return columns

    def price_title(self):
        rng = self.rng
        remarks = []
        if self.in_cents:
            remarks.append(rng.choice(["Cent", "in cents", "分"]))
        elif rng.random() < 1 / 3:
            remarks.append(SIGNS[self.region])
        if self.unit_place is UnitPlace.HEADER:
            remarks.append(rng.choice(["per {}", "/{}", "je {}"]).format(self.rows[0].unit))
        title = rng.choice(SELLING)
        if remarks:
            title += rng.choice([" ({})", " {}", "（{}）", " [{}]"]).format(" ".join(remarks))
        return title

    def price_cell(self, row):
        if self.in_cents:
            return str(int(row.price * 100))
        if self.unit_place is UnitPlace.CELL:
            return f"{self.figure(row.price)}{SIGNS[self.region]}/{row.unit}"
        return self.figure(row.price)

    def figure(self, amount):
        return f"{amount.normalize() if self.trims_zeros else amount:f}".replace(".", self.point)

    def write(self, columns):
        rng = self.rng
        titles = rng.sample(list(columns), len(columns))
        text = io.StringIO()
        text.write(rng.choice(["", "", "Week 12\n\n", "今日菜价\n"]))
        writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        writer.writerow(map(rng.choice([str, str, str.upper, str.lower]), titles))
        writer.writerows(zip(*(columns[title] for title in titles), strict=True))
        return text.getvalue()

    def encode(self, text):
        """Return the text in a random encoding that can hold it."""
        able = [name for name in ENCODINGS if text.encode(name, errors="replace").decode(name) == text]
        return text.encode(self.rng.choice(able))


def is_right(region, row, read):
    if row.unit in PIECES:
        is_same_price = (read.per, read.price) == ("each", row.price)
    else:
        is_same_price = read.price * WEIGHTS[region][row.unit] == row.price * STORED_GRAMS.get(read.per, 0)
    return is_same_price and (int(read.code), read.name) == (row.code, row.name)


def test_a_random_list_is_read_right_or_refused():
    accepted = 0
    for seed in range(LISTS):
        listed = RandomList(seed)
        try:
            added = read_list(listed.data, listed.region).added
        except UserError:
            continue
        accepted += 1
        assert len(added) == len(listed.rows), (seed, listed.data)
        for row, read in zip(listed.rows, added, strict=True):
            assert is_right(listed.region, row, read), (seed, listed.data, read)
    assert accepted > LISTS / 4  # refusing everything would pass too

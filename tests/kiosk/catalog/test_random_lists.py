"""A known catalog, written in a random way, is read as that catalog or refused."""

import csv
import io
import os
import random
from dataclasses import dataclass
from decimal import Decimal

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
SIGNS = {"eu": "€", "cn": "元", "us": "$"}
STORED_GRAMS = {"kg": 1000, "500g": 500, "100g": 100, "lb": Decimal("453.59237")}


@dataclass
class Row:
    code: int
    name: str
    price: Decimal
    unit: str


def random_list(chance):
    """Return a region, the rows, and the file."""
    region = chance.choice(list(WEIGHTS))
    units = [*WEIGHTS[region], *PIECES]
    unit_place = chance.choice(["column", "column", "header", "cell"])
    if unit_place == "header":
        units = [chance.choice(units)]
    codes = chance.sample(range(1, 9999), chance.randint(1, 6))
    steps = [chance.choice([1, 1, 10, 100]) for _ in codes]
    rows = [
        Row(
            code, chance.choice(WORDS), Decimal(step * chance.randint(1, 3000 // step)).scaleb(-2), chance.choice(units)
        )
        for code, step in zip(codes, steps, strict=True)
    ]

    in_cents = unit_place != "cell" and chance.random() < 0.15
    remarks = [chance.choice(["Cent", "in cents", "分"])] if in_cents else chance.choice([[], [], [SIGNS[region]]])
    if unit_place == "header":
        remarks.append(chance.choice(["per {}", "/{}", "je {}"]).format(units[0]))
    title = chance.choice(SELLING)
    if remarks:
        title += chance.choice([" ({})", " {}", "（{}）", " [{}]"]).format(" ".join(remarks))
    point = chance.choice(".,") if region == "eu" else "."
    trims_zeros = chance.random() < 0.3

    def figure(amount):
        return f"{amount.normalize() if trims_zeros else amount:f}".replace(".", point)

    def price_cell(row):
        if in_cents:
            return str(int(row.price * 100))
        return f"{figure(row.price)}{SIGNS[region]}/{row.unit}" if unit_place == "cell" else figure(row.price)

    columns = {chance.choice(CODES): [row.code for row in rows], chance.choice(NAMES): [row.name for row in rows]}
    columns[title] = list(map(price_cell, rows))
    if unit_place == "column":
        columns[chance.choice(UNITS)] = [row.unit for row in rows]
    for decoy in chance.sample(DECOYS, chance.choice([0, 1, 1, 2, 3])):
        columns[decoy] = [figure(Decimal(chance.randint(1, int(row.price * 110))).scaleb(-2)) for row in rows]
    for other in chance.sample(list(OTHERS), chance.randint(0, 2)):
        columns[other] = [OTHERS[other]] * len(rows)
    if region != "us" and not in_cents and unit_place != "cell" and title in PLAIN and chance.random() < 0.5:
        # The titled price is before tax. The one that shoppers pay has an unknown title, or is missing.
        rate = chance.choice(TAX_RATES)
        columns[title] = [figure(round(row.price / (1 + rate), 2)) for row in rows]
        if chance.random() < 0.5:
            columns[chance.choice(UNKNOWN_GROSS)] = [figure(row.price) for row in rows]
        else:
            columns[chance.choice(["Tax", "MwSt", "TVA"])] = [chance.choice(["excl.", "zzgl. 7%", "HT"])] * len(rows)
    titles = chance.sample(list(columns), len(columns))

    text = io.StringIO()
    text.write(chance.choice(["", "", "Week 12\n\n", "今日菜价\n"]))
    separator = chance.choice(",;\t|")
    writer = csv.writer(text, delimiter=separator, quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer.writerow(map(chance.choice([str, str, str.upper, str.lower]), titles))
    writer.writerows(zip(*(columns[title] for title in titles), strict=True))
    encodings = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030", "cp1251"]
    for encoding in chance.sample(encodings, len(encodings)):
        try:
            return region, rows, text.getvalue().encode(encoding)
        except UnicodeEncodeError:
            continue
    raise AssertionError


def is_right(region, row, read):
    if row.unit in PIECES:
        is_same_price = (read.per, read.price) == ("each", row.price)
    else:
        is_same_price = read.price * WEIGHTS[region][row.unit] == row.price * STORED_GRAMS.get(read.per, 0)
    return is_same_price and (int(read.code), read.name) == (row.code, row.name)


def test_a_random_list_is_read_right_or_refused():
    accepted = 0
    for seed in range(LISTS):
        region, rows, data = random_list(random.Random(seed))
        try:
            added = read_list(data, region).added
        except UserError:
            continue
        accepted += 1
        assert len(added) == len(rows), (seed, data)
        assert all(is_right(region, row, read) for row, read in zip(rows, added, strict=True)), (seed, data, added)
    assert accepted > LISTS / 4  # refusing everything would pass too

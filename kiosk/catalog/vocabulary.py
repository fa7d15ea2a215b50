"""The headers and units of price lists, in Chinese, English, German, French and Spanish."""

import re
import unicodedata

from kiosk.errors import say
from kiosk.selling.units import Per


def fold(text: str) -> str:
    """Letters and digits only, without case, width or accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def _words(text: str) -> list[str]:
    return [fold(word) for word in text.split(",")]


IGNORE = "ignore"
# Where a file has two headers for one field, the earlier word wins.
HEADERS = {
    "code": _words(
        "code, plu, plu code, plu no, plu nr, plu number, plu nummer, code plu, código plu, plu号, plu码, plu编号,"
        "item code, product code, item no, item number, article no, article number, sku, artikelnummer, artikelnr,"
        "art nr, code article, code produit, référence, réf, código, cód, referencia, 编码, 編碼, 编号, 編號,"
        "商品编码, 商品編碼, 商品编号, 商品編號, 货号, 貨號, 代码, 商品代码, nummer, numéro, id"
    ),
    "name": _words(
        "name, product name, item name, description, item description, product, item, bezeichnung,"
        "artikelbezeichnung, artikelname, produktname, produkt, artikel, nom, nom du produit, désignation, libellé,"
        "produit, article, nombre, descripción, producto, artículo, 品名, 名称, 名稱, 商品名称, 商品名稱, 商品名, 商品"
    ),
    "price": _words(
        "price, unit price, retail price, selling price, retail, preis, verkaufspreis, vk preis, vk, einzelpreis,"
        "prix, prix de vente, prix unitaire, prix ttc, precio, precio de venta, precio unitario, pvp, 售价, 售價,"
        "零售价, 零售價, 销售价, 单价, 單價, 价格, 價格"
    ),
    "per": _words(
        "per, unit, uom, unit of measure, price unit, sold by, einheit, mengeneinheit, preiseinheit, unité, unidad,"
        "计价单位, 计量单位, 单位, 單位"
    ),
    "second_name": _words("second name, english name, chinese name, zweiter name, 英文名, 英文名称, 第二名称"),
    "category": _words(
        "category, department, group, kategorie, warengruppe, catégorie, rayon, famille, categoría, familia,"
        "分类, 分類, 类别, 類別, 品类"
    ),
    "tare": _words("tare, tare weight, tara, 皮重"),
    "shelf_life": _words(
        "shelf life, shelf life days, haltbarkeit, durée de conservation, vida útil, 保质期, 保質期, 保质天数"
    ),
    "origin": _words(
        "origin, country of origin, country, herkunft, herkunftsland, ursprung, ursprungsland, origine,"
        "pays d'origine, origen, país de origen, 产地, 產地, 原产地"
    ),
    # Not "note" or "备注": a price list's notes are for staff, and must not reach a label unasked.
    "note": _words(
        "label note, label notes, label text,"
        " etikettentext, texte étiquette, texto etiqueta, 标签备注, 标签文字, 標籤備註"
    ),
    "till_code": _words("till code, pos code, kassencode, kassen plu, code caisse, código caja, 收银码, 收银编码"),
    "ean": _words(
        "fixed ean, ean, ean13, ean code, ean nr, ean gtin, gtin ean,"
        "upc, barcode, strichcode, code barre, code barres, código de barras, 条码,"
        "條碼, 条形码, 商品条码, 国际条码"
    ),
    "gtin": _words("gtin, gtin13, gtin14"),
    "recipe": _words(
        "recipe, ingredients, ingredient list, rezept, zutaten, recette, receta, ingredientes, 配方, 配料, 配料表, 食材"
    ),
}

_UNITS = {
    Per.KG: "kg, kgs, 1kg, kilo, kilos, kilogram, kilogramm, kilogramme, kilogramo, 1000g, 公斤, 千克",
    Per.JIN: "500g, 500gr, jin, 斤, 市斤, 500克",
    Per.HECTOGRAM: "100g, 100gr, 100 gramm, 100克, 百克",
    Per.LB: "lb, lbs, 1lb, pound, pounds, 磅",
    Per.EACH: (
        "each, ea, piece, pieces, pc, pcs, item, unit, ct, bunch, head, pack, stück, stueck, stk, st, bund, kopf,"
        "schale, pièce, pce, unité, botte, barquette, unidad, ud, uds, pieza, manojo, 个, 個, 只, 隻, 件, 份, 把, 根,"
        "颗, 顆, 棵, 盒, 袋, 包"
    ),
}
UNITS = {word: per for per, words in _UNITS.items() for word in _words(words)}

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
}

"""This package reads a till's price list as its author meant it, or refuses it. It also writes price lists.

Other packages use `price_list.PriceList`, `layout.Answers`, `layout.ColumnQuestion` and `export.export_products`.

A file passes through these modules in order:

- `sheets` turns bytes into rows of text. It runs `workbooks` as a process for xlsx, xls and ods.
- `tables` finds each header with its rows and notes, and tidies the layouts that `tills.toml` knows.
- `columns` and `price_columns` give each field its column. The result is a `layout`, or a question for staff.
- `rows` turns each row into a product, or raises one of the `row_errors`. `prices` reads its price and unit, and
  `packs` checks that the price is not that of a whole pack.
- `price_list` compares the products with the catalog.

`kiosk.catalog.vocabulary` says what a title, a unit or a cell means.
"""

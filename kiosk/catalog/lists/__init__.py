"""Price lists: reading a till's export as its author meant it, or refusing it; and writing one.

A file passes through these in order:

- `sheets`: bytes become rows of text.
- `tables`: rows become tables, each with its header, and are tidied where `tills.toml` knows the layout.
- `columns` and `price_columns`: each field gets its column, from the titles (`headers`) and the `notes`.
  The result is a `layout`, or a question for staff, as from one of the `checks`.
- `rows` and `row_prices`: each row becomes a product.
- `price_list`: the products are compared with the catalog.
"""

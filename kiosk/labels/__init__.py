"""Draws price labels and tare stickers as 1-bit images, which any printer language can send.

- `layout`: `draw_label`, `draw_sticker`, and `LabelLayout`, which says whether a product's small print fits.
- `sample`: `sample_quote`, which prices a typed weight for a sample label.
- `fonts`: `load_font`, `make_printable` and `find_missing_letters`.
"""

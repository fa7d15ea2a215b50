"""This package turns price lists and staff's entries into products, and says what each product is and looks like.

The products themselves are stored by `kiosk.storage.catalog`. Other packages use:

- `import_export`: import, preview and export a price list. `watched_folder.WatchedFolder` imports by itself.
- `cells` and `fields`: parse and format what is typed for a field. `FIELD_NAMES` lists the fields.
- `vocabulary`: what the titles, units and cells of a price list mean, from `words.toml`.
- `sellable`: the checks that a product can be labelled and scanned, and the guard on price leaps.
- `lookup.ProductIndex`: find the one product that a code or name means.
- `search.ProductSearch`, `search.ShopperCatalog` and `pinyin_input.PinyinInput`: search and browse.
- `appearances`: a product's kind, its look-alikes, its drawing, and the backbone's classes for it.
"""

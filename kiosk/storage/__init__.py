"""A store: one folder with its settings, its SQLite database, its photos and its caches.

- `store`: `Store` opens or creates one. `paths` names its files, and `clock` is its time.
- `origin`: whether it is the original or a copy.
- `database`, `schema`, `upgrade`: transactions, the tables, and migrations. `double_read` notices damaged values, and
  `db_watch` notices writes.
- `catalog`: products, prices and markdowns. `changes` is the log that every edit goes through.
- `ledger` writes sales, and `ledger_queries` reads those of a `selection`. `hash_chain` makes tampering show, and
  `tallies` keeps the sums.
- `photos`, `sale_photos`, `model_choices`: examples and pictures, photos of sales, and the live model.
- `alerts`, `pins`, `imports`: alerts for staff, their log-ins, and which price lists have been tried.
- `disk` keeps room for the ledger. `user_files` writes a file that a user named.
"""

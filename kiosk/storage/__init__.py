"""A store's folder: database, ledger, photos and caches."""

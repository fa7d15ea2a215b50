"""Training a store's own model, and the versions that come of it."""

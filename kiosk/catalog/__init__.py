"""Products, price lists, and matching names to kinds of produce."""

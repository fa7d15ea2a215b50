"""What staff and managers can do to a store, and who may do it.

- `session`: `StaffSession` knows who is logged in, and is the one place that checks permission.
- `permissions`: `Permission`, and the table of which role has which.
- `snapshot`: the catalog as the staff screens show it.
- `products`, `markdowns`, `photos`, `training`, `sales`: the edits and queries themselves. They check no permission,
  so the command line calls them too.
- `parsing`: reads what staff type.
"""

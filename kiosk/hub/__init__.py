"""The hub: a PostgreSQL database through which many scales share one catalog and pool their sales.

A *member* is a scale or an office that has joined the hub. A *branch* is one shop, and the *chain* is all of them.

- `connection`: `Hub`, `HubError`
- `admin`: `set_up_hub`, which installs checks.sql and rights.sql, and the members' logins
- `join`: `join_hub`, `remove_member`
- `members`: `Member`, `HubMonitor`, and each member's heartbeat and alerts
- `sync`: `HubSync`, `sync_all`, `synced`, and the upload of the ledger
- `change_sync`, `checks`, `merge`: the catalog's changes, which are exchanged, validated and merged
- `file_sync`: `PhotoSync`, `ModelSync`
- `sales_source`, `audit`: `open_sales_source`, `audit_ledger`. These two import the PostgreSQL driver late
"""

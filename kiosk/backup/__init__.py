"""Backups of a store, and the check of its ledger against them.

- `archive`: `write_backup` saves a store as one zip file, and `read_manifest` says what such a file holds.
- `restore`: `restore_backup` makes a store from one.
- `passwords`: keeps passwords out of a backup on another disk.
- `nightly`: `NightlyBackups` writes and rotates the backups and reports in the folder that a manager chose.
- `audit`: `audit_store` and `audit_hub_ledger` check a ledger, and `describe_break` words a finding.
"""

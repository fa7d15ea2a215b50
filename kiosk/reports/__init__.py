"""Figures from the ledger."""

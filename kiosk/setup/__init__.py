"""Checks a store and its devices, and says how to mend what is wrong."""

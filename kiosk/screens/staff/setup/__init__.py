"""The set-up of a store and its devices, step by step. It stands in the staff screens' frame."""

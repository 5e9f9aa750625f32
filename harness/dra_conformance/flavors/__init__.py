"""Flavors as data: their format, the ones that are shipped, and what each asks of a component."""

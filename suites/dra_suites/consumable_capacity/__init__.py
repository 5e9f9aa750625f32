"""Consumable capacity (KEP-5075)."""

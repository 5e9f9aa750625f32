"""Attributes and capacities that an administrator overrides with ResourceSlicePatches (KEP-5027)."""

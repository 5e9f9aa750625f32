"""Extended resources backed by DRA (KEP-5004)."""

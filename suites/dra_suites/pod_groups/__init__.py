"""Claims that a PodGroup holds for all of its pods (KEP-5729)."""

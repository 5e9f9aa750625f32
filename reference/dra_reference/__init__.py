"""A reference scheduler and eviction controller for DRA."""

"""Request policies whose range has fractional bounds or steps (KEP-5075)."""

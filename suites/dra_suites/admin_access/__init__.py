"""Claims that reach devices whoever is using them."""

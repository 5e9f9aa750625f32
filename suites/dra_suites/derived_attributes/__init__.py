"""KEP-6080: attributes that a request computes for its constraints."""

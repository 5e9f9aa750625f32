"""Which events make the scheduler try a pending pod again, and what it watches to see them."""

"""Components that differ in release or gates, and upgrades and rollbacks."""

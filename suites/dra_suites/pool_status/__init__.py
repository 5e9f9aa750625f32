"""Requests for a snapshot of what a driver's pools have left (KEP-5677)."""

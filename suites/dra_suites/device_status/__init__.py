"""What drivers report about allocated devices in the status of claims (KEP-4817)."""

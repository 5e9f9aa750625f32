"""Who may write which part of a claim's status (KEP-4817)."""

"""Who may do what to DRA objects."""

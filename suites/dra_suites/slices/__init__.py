"""What a driver publishes, and how it keeps it so."""

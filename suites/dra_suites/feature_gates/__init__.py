"""What happens while a feature gate is off, and when it is turned off and on over stored objects."""

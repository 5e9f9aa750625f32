"""The reference, measured beside upstream. Run `python -m benchmarks --help`."""

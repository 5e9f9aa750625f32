"""The conformance tests, a folder per feature."""

"""The health of devices in the status of pods (KEP-4680)."""

"""The life of a claim: generated, allocated, reserved, released and counted."""

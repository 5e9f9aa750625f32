"""Device taints, tolerations and DeviceTaintRules at allocation time (KEP-5055)."""

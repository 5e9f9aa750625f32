"""Kubernetes DRA types, version conversion, quantities, a client and an informer."""

"""The kinds of resource.k8s.io in each version that is served."""

"""What a run is about: features, flavors, options, and the interface of a cluster."""

"""What `up` puts into a cluster: nodes, their devices, and the life of pods where no kubelet is."""

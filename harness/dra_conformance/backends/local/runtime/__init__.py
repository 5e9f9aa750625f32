"""A container runtime that runs nothing, so that real kubelets need neither root nor images."""

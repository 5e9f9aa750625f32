# Flavor old-kubelets: Kubelets two minors and one minor behind the control plane
# kind cannot express it: its components differ in version, and a node image holds one. Use --backend local.

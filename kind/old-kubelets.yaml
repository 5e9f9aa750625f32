# Flavor old-kubelets: Kubelets one, two and three minors behind the control plane
# kind cannot express it: its components differ in version, and a node image holds one. Use --backend local.

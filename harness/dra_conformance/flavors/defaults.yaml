schemaVersion: 1
name: defaults
description: The gates and APIs that the release turns on by itself
kubelets: [{}]
selects: gates_off or (prioritized_list and kubelet)
promises: [feature_gates]
workers: 2

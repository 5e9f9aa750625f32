schemaVersion: 1
name: defaults
description: The gates and APIs that the release turns on by itself
kubelets: [{}]
selects: gates_off
promises: [feature_gates]

schemaVersion: 1
name: defaults
description: The gates and APIs that the release turns on by itself
kubelets: [{}]
selects: feature_gates
promises: [feature_gates]

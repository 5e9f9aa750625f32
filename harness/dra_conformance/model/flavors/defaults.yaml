schemaVersion: 1
name: defaults
description: The gates and APIs that the release turns on by itself
selects: (gates_off or feature_gates or (kubelet and (prioritized_list or eviction))) and not reconfigures
promises: [feature_gates]
workers: 2

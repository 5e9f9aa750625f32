schemaVersion: 1
name: dra-off
description: DRA and its API turned off
featureGates:
  DynamicResourceAllocation: false
emulatesIfLocked: true
apis: []
kubelets: []
selects: gates_off
promises: [feature_gates]
workers: 0

schemaVersion: 1
name: prioritized-off
description: Prioritized lists turned off, and with them the other gates that are on by default
featureGates:
  DynamicResourceAllocation: true
  DRAPrioritizedList: false
  DRAAdminAccess: false
  DRAResourceClaimDeviceStatus: false
emulatesIfLocked: true
apis: [v1, v1beta2, v1beta1]
kubelets: []
selects: gates_off
promises: [feature_gates]
workers: 0

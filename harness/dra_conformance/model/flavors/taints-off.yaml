schemaVersion: 1
name: taints-off
description: Device taints turned off, and their rules not served
featureGates:
  DynamicResourceAllocation: true
  DRADeviceTaints: false
  DRADeviceTaintRules: false
  DRAAdminControlledDeviceAttributes: false
emulatesIfLocked: true
apis: [v1, v1beta2, v1beta1]
unserved: [devicetaintrules]
kubelets: []
selects: gates_off
promises: [feature_gates, version_skew, scheduler_events]
workers: 0

schemaVersion: 1
name: taints-off
description: Device taints turned off, and the alpha API not served
featureGates:
  DynamicResourceAllocation: true
  DRADeviceTaints: false
  DRADeviceTaintRules: false
  DRAAdminControlledDeviceAttributes: false
apis: [v1, v1beta2, v1beta1]
kubelets: []
selects: gates_off
promises: [feature_gates, version_skew, scheduler_events]
workers: 0

schemaVersion: 1
name: v1beta1-only
description: 1.33 serving v1beta1 alone
kubernetes: "1.33"
featureGates:
  DynamicResourceAllocation: true
  DRAPrioritizedList: true
apis: [v1beta1]
kubelets: [{}]
selects: api_versions and not (v1 or v1beta2 or reconfigures)
promises: [api_versions]
workers: 2

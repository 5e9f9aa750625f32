schemaVersion: 1
name: v1beta1-only
description: 1.33 serving v1beta1 alone
kubernetes: "1.33"
featureGates:
  DynamicResourceAllocation: true
  DRAPrioritizedList: true
apis: [v1beta1]
kubelets: [{}]
selects: api_versions
promises: [api_versions]

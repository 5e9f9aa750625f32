schemaVersion: 1
name: old-kubelets
description: Kubelets two minors and one minor behind the control plane
featureGates:
  DynamicResourceAllocation: true
  DRAPrioritizedList: true
apis: [v1, v1beta2, v1beta1]
kubelets:
  - minorsBehind: 2
  - minorsBehind: 1
selects: version_skew
promises: [version_skew]

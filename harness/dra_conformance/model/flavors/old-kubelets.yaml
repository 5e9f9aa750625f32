schemaVersion: 1
name: old-kubelets
description: Kubelets one, two and three minors behind the control plane
featureGates:
  DynamicResourceAllocation: true
  DRAPrioritizedList: true
apis: [v1, v1beta2, v1beta1]
kubelets:
  - {minorsBehind: 3, optional: true}
  - {minorsBehind: 2, optional: true}
  - minorsBehind: 1
selects: kubelet and (version_skew or claims or prioritized_list) and not reconfigures
promises: [version_skew, claims, prioritized_list]
workers: 4

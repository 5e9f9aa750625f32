schemaVersion: 1
name: stable-allocator
description: Every DRA gate that leaves kube-scheduler with its stable allocator
allGates: true
allocator: stable
apis: [v1, v1beta2, v1beta1, v1alpha3]
kubelets: []
selects: >-
  (allocation or prioritized_list or partitionable_devices or consumable_capacity or fractional_capacity or admin_access)
  and not (kubelet or slow or reconfigures)
promises: [allocation]
workers: 3

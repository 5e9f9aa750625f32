schemaVersion: 1
name: all-on
description: Every API version, and every DRA gate that can be on with the others
allGates: true
apis: [v1, v1beta2, v1beta1, v1alpha3]
promises:
  - api_versions
  - slices
  - claims
  - allocation
  - scheduler_events
  - prioritized_list
  - taints
  - eviction
  - admin_attributes
  - feature_gates
  - kubelet
  - device_health
  - admin_access
  - authorization
  - device_status
  - partitionable_devices
  - binding_conditions
  - extended_resources

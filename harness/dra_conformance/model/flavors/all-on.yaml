schemaVersion: 1
name: all-on
description: Every API version, and every DRA gate that can be on with the others
allGates: true
apis: [v1, v1beta2, v1beta1, v1alpha3]
# With every gate on and every test selected, it promises each gated feature too.
promises: [api_versions, slices, claims, allocation, scheduler_events, feature_gates, kubelet, authorization]

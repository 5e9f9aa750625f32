schemaVersion: 1
name: all-on
description: Every API version, and every DRA gate but DRAConsumableCapacity
featureGates:
  DynamicResourceAllocation: true
  DRAAdminAccess: true
  DRADeviceBindingConditions: true
  DRADeviceTaintRules: true
  DRADeviceTaints: true
  DRAExtendedResource: true
  DRAPartitionableDevices: true
  DRAPrioritizedList: true
  DRAResourceClaimDeviceStatus: true
  DRASchedulerFilterTimeout: true
  DRAAdminControlledDeviceAttributes: true
  KubeletPodResourcesDynamicResources: true
  ResourceHealthStatus: true
apis: [v1, v1beta2, v1beta1, v1alpha3]
promises: [api_versions, slices, prioritized_list, taints, eviction]

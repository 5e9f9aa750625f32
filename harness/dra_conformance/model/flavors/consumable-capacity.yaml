schemaVersion: 1
name: consumable-capacity
description: Devices shared by capacity, which switches the scheduler to another allocator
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
  DRAConsumableCapacity: true
apis: [v1, v1beta2, v1beta1, v1alpha3]
kubelets: [{}]
selects: consumable_capacity
promises: [consumable_capacity]
workers: 2

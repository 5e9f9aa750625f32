schemaVersion: 1
name: old-controllers
description: Scheduler and controller manager one minor behind the API server
featureGates:
  DynamicResourceAllocation: true
  DRAPrioritizedList: true
  DRADeviceTaints: true
  DRADeviceTaintRules: true
apis: [v1, v1beta2, v1beta1, v1alpha3]
scheduler: {minorsBehind: 1}
controllerManager: {minorsBehind: 1}
kubelets: [{minorsBehind: 1}]
selects: (version_skew or (kubelet and (claims or prioritized_list or eviction))) and not reconfigures
promises: [version_skew, claims, prioritized_list, eviction]
workers: 4

schemaVersion: 1
name: v1beta2-only
description: 1.33 serving v1beta2 alone, with DRA on in the API server only
kubernetes: "1.33"
# The scheduler, controller manager and kubelet of 1.33 speak v1beta1 only.
apiServer:
  featureGates:
    DynamicResourceAllocation: true
    DRAPrioritizedList: true
apis: [v1beta2]
kubelets: []
selects: api_versions and not (v1 or v1beta1 or kubelet or reconfigures)
promises: [api_versions]
workers: 0

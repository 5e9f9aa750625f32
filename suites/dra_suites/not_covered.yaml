# Behaviours that have no test, and why. `dra-conformance plan` lists them beside the others.
schemaVersion: 1
behaviours:
  - id: PRIO-37
    promise: Pods with prioritized claims are scheduled at a useful rate.
    reason: &figure Throughput is a figure, not something that holds or fails; benchmarks/ measures scheduling speed.
    needs: [DRAPrioritizedList]
  - id: TAINT-38
    promise: Pods are scheduled at a useful rate when many devices are tainted.
    reason: *figure
    needs: [DRADeviceTaints]
  - id: PATCH-18
    promise: Pods are scheduled at a useful rate when patches apply to many devices.
    reason: *figure
    needs: [DRAAdminControlledDeviceAttributes]
  - id: NEW-09
    promise: A container can read the metadata of its prepared devices from JSON files.
    reason: The Go library for drivers does this, not the cluster.
    kep: 5304
  - id: NODE-31
    promise: A failure of the registration or service listener is reported to the driver's error handler.
    reason: That is a callback of the Go helper library for drivers, which no cluster takes part in.
    needs: [DynamicResourceAllocation]
  - id: PRIO-36
    promise: The claim controller's gauges have a label that singles out claims with a prioritized list.
    reason: The KEP plans the label without naming it, no release on hand has one, and the reference has no claim controller.
    needs: [DRAPrioritizedList]

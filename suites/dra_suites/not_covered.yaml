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
  - id: NEW-01
    promise: The message of a health report shows in the pod's status and follows later reports.
    reason: &from-136 It came with Kubernetes 1.36, and no test is written yet.
    needs: [ResourceHealthStatusMessage]
    kep: 4680
  - id: NEW-02
    promise: The kubelet reads device health through v1 or v1alpha1 of the health service, and takes v1 if a driver has both.
    reason: &from-137 It came with Kubernetes 1.37, and no test is written yet.
    needs: [ResourceHealthStatus]
    kep: 4680
  - id: NEW-03
    promise: The scheduler tries pools in the order of their driver and name, and slices in the order of their name.
    reason: Only some allocators of 1.36 and later do so, and the suite accepts any of several equal devices.
    kep: 4381
  - id: NEW-04
    promise: Access to a claim's status subresource is not enough to write each of its parts.
    reason: *from-136
    needs: [DRAResourceClaimGranularStatusAuthorization]
    kep: 4817
  - id: NEW-05
    promise: A ResourcePoolStatusRequest gets an answer that says how much of each matching pool is free.
    reason: *from-136
    needs: [DRAResourcePoolStatus]
  - id: NEW-07
    promise: CPU and memory that a claim gets are taken from what the node has left for pods.
    reason: *from-136
    needs: [DRANodeAllocatableResources]
  - id: NEW-08
    promise: One reservation of a claim can cover a whole PodGroup.
    reason: *from-136
    needs: [DRAWorkloadResourceClaims]
  - id: NEW-09
    promise: A container can read the metadata of its prepared devices from JSON files.
    reason: The Go library for drivers does this, not the cluster.
    kep: 5304
  - id: NEW-10
    promise: A constraint can compare attributes that the request derives from the published ones.
    reason: *from-137
    needs: [DRADerivedAttributes]
  - id: NEW-11
    promise: Partitions of one piece of hardware are allocated together only if their schemes are compatible.
    reason: *from-137
    needs: [DRADeviceCompatibilityGroups]
  - id: NEW-12
    promise: The kubelet makes no prepare or unprepare call for devices that are published as needing none.
    reason: *from-137
    needs: [DRAOptionalNodeOperations]
  - id: NEW-13
    promise: The range of a capacity's request policy can have fractional bounds and steps.
    reason: *from-137
    needs: [DRAFractionalCapacityRange]
    kep: 5075
  - id: NEW-14
    promise: The field selector `spec.pool.name` lists the slices of one pool.
    reason: *from-137
    kep: 4381
  - id: NODE-31
    promise: A failure of the registration or service listener is reported to the driver's error handler.
    reason: That is a callback of the Go helper library for drivers, which no cluster takes part in.
    needs: [DynamicResourceAllocation]
  - id: PRIO-36
    promise: The claim controller's gauges have a label that singles out claims with a prioritized list.
    reason: The KEP plans the label without naming it, no release on hand has one, and the reference has no claim controller.
    needs: [DRAPrioritizedList]
  - id: EXT-03
    promise: A class can be asked for as `deviceclass.resource.kubernetes.io/<class>`, alone or beside its explicit name.
    reason: &from-135 It came with Kubernetes 1.35, and no test is written yet.
    needs: [DRAExtendedResource]
  - id: EXT-04
    promise: Quota counts a device alike under its explicit, implicit and per-class names, and init containers reuse devices.
    reason: *from-135
    needs: [DRAExtendedResource]
  - id: EXT-10
    promise: Once a node's device plugin is gone and offers none of a resource, DRA serves that name there.
    reason: *from-135
    needs: [DRAExtendedResource]
  - id: SKEW-08
    promise: Pods with extended resources outlast an upgrade, and their claims are cleaned up after a rollback.
    reason: *from-135
    needs: [DRAExtendedResource]
    kep: 5004
  - id: TAINT-18
    promise: A slice in which any device is tainted may hold 64 devices and no more.
    reason: *from-135
    needs: [DRADeviceTaints]

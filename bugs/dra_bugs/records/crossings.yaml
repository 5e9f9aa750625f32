# What the crossings and the older clients show. In `values`, `a|b` stands for either value.
schemaVersion: 1
issues:
  - id: kubernetes/kubernetes#140729
    summary: Admin access to a partition in use is refused, because it is charged the partition's counters again
    link: https://github.com/kubernetes/kubernetes/issues/140729
    component: kube-scheduler
    since: '1.33'
    firstPassed: [1.38.0-rc.0]
    seenOn: [1.37.3]
    promise:
      text: >-
        They ignore all ordinary claims to the device with respect to access modes and any resource allocations.
      link: https://github.com/kubernetes/api/blob/10b39a39bcee/resource/v1/types.go#L1365
    behaviours: [CROSS-01]
    values: [admin, partition|grouped-partition|partition-share]
    failsWith: 'pods with admin access to be bound; last seen: Unschedulable.*cannot allocate'
    foundByUs: true

  - id: admin-access-needs-free-capacity
    summary: Admin access to a shareable device is refused once ordinary claims have used up its capacity
    component: kube-scheduler
    since: '1.34'
    firstPassed: [1.38.0-rc.0]
    seenOn: [1.37.3]
    promise:
      text: >-
        They ignore all ordinary claims to the device with respect to access modes and any resource allocations.
      link: https://github.com/kubernetes/api/blob/10b39a39bcee/resource/v1/types.go#L1365
    behaviours: [CROSS-01]
    values: [admin, share|rounded-share|fractional-share|partition-share]
    failsWith: 'pods with admin access to be bound; last seen: Unschedulable.*cannot allocate'
    foundByUs: true

  - id: kubernetes/kubernetes#141467
    summary: >-
      a pod cannot get a device that takes node resources as an extended resource, because its status is refused
    link: https://github.com/kubernetes/kubernetes/issues/141467
    component: kube-apiserver
    since: '1.37'
    fixedIn: [1.38.0]
    seenOn: [1.37.3]
    promise:
      text: The devices of this class can be used to satisfy a pod's extended resource requests.
      link: https://github.com/kubernetes/api/blob/10b39a39bcee/resource/v1/types.go#L2282
    behaviours: [CROSS-02, CROSS-20, CROSS-30]
    values: [extended|implicit-extended|capacity-extended, node-memory|node-overhead]
    failsWith: 'to be bound; last seen: .*nodeAllocatableResourceClaimStatuses\[\d\].resourceClaimName: Invalid value'

  # Whether it shows in a row depends on which pod of the group writes the shared claim first.
  - id: group-claims-swap-allocations
    summary: >-
      a pod that lists its group's shared claim before a claim of its own gets the two allocations swapped
    symptom: A claim of a pod in a group holds devices of another class, or the rest of the gang stays pending.
    workaround: List the shared claim last in the pod's resourceClaims.
    trigger:
      when: pod.group && size(claims) > 1
    component: kube-scheduler
    since: '1.37'
    seenOn: [1.37.3]
    firstPassed: [1.38.0-rc.0]
    promise:
      text: All selectors must be satisfied for a device to be considered.
      link: https://github.com/kubernetes/api/blob/10b39a39bcee/resource/v1/types.go#L1324
    behaviours: [CROSS-02, CROSS-20, CROSS-30]
    values: [before-template, group-claim|sharing-gang|gang-claim]
    failsWith: >-
      the number of devices: 0|to be bound; last seen: .*(cannot allocate all claims|allocated elsewhere|must be the name of
      a request)
    foundByUs: true
    filing:
      steps: >-
        Create a PodGroup with two pods. Each lists one shared claim first, and then a claim from a template for another class.
        Let both be scheduled together, for example by freeing the shared claim's devices last. The shared claim is
        allocated a device of the other class, and the second pod's own claim gets the devices that the shared one selects.
      cause: >-
        For the second pod the shared claim has a pending allocation. The DynamicResources plugin's `Filter` appends pending
        allocations after the new ones, but `Reserve` pairs the results with the claims in the pod's order.
      search: No report was found by a search of the issues for pending allocations of a PodGroup's shared claim.

  - id: group-claims-swap-allocations
    summary: >-
      a pod of a group that also asks for an extended resource writes that resource's allocation into the group's shared
      claim, which is refused
    symptom: A pod of a group has an event that a result "must be the name of a request", and is bound a little later.
    workaround: >-
      None is needed: the pod is tried again.
    trigger:
      when: pod.group && pod.extended && size(claims) > 1
      stuck: scheduler
      message: must be the name of a request
    component: kube-scheduler
    since: '1.37'
    seenOn: [1.37.3]
    firstPassed: [1.38.0-rc.0]
    observation: >-
      The API server refuses the write, and the pod is bound at a later attempt. No sentence promises the first.
    behaviours: [CROSS-03]
    values: [beside-extended, group-claim|sharing-gang|gang-claim]
    failsWith: '\Athe scheduler reported errors: (?=.*must be the name of a request)([^\n]*(allocated elsewhere|must
      be the name of a request|PodGroupPostFilter plugins: not found|process of being allocated|parent pod
      group \S+ encountered an error)[^\n]*(\n|\Z))+\Z'
    foundByUs: true

  - id: gang-claim-falls-back-to-unallocated
    summary: >-
      a pod of a gang is never bound, because the scheduler's cache has gone back to their shared claim as it was before
      its allocation
    symptom: >-
      Part of a gang is bound. Another pod is tried many times a second, and each time its claim "got allocated elsewhere in
      the meantime".
    workaround: Change the shared claim in any way, for example with `kubectl annotate`.
    trigger:
      when: pod.group && size(claims) > 1
      stuck: scheduler
      message: allocated elsewhere
    component: kube-scheduler
    since: '1.37'
    seenOn: [1.37.3]
    firstPassed: [1.38.0-rc.0]
    promise:
      text: Gang scheduling ensures that a group of Pods are scheduled on an "all-or-nothing" basis.
      link: https://kubernetes.io/docs/concepts/scheduling-eviction/gang-scheduling/
    behaviours: [CROSS-02, CROSS-20, CROSS-30]
    values: [group-claim|sharing-gang|gang-claim]
    intermittent: true
    failsWith: 'to be bound; last seen: .*got allocated elsewhere in the meantime'
    foundByUs: true
    filing:
      steps: >-
        Create a gang of three pods that share one unallocated claim, and that each also ask for an extended resource which
        DRA serves. On a busy machine, 5 of 70 such gangs kept one pod pending. Each was bound once the claim was annotated.
      cause: >-
        One pod writes the claim and assumes the result, and stays in PreBind for its other claim. The others fail as in
        kubernetes#140053 and are tried again. That cycle calls Unreserve for pods that hold no share of the in-flight
        allocation, so the last share goes, and the assume cache restores the informer's copy of the claim. The cache skips
        an informer event whose version it has already assumed, so that copy is the unallocated one, and stays so until the
        claim changes again. The scheduler's log shows each step with `--vmodule=dra_manager=5,assume_cache=10`.
      search: >-
        kubernetes#140269 fixed the same loop for a share that is taken too late, and 1.37.3 has it. No report was found
        for this way into the loop.

  # From 1.38, the other pods of the group then get an error too, which only names the group.
  - id: kubernetes/kubernetes#140053
    summary: >-
      A pod of a gang takes the allocation that another wrote for their shared claim for a conflict, and is tried again
    link: https://github.com/kubernetes/kubernetes/issues/140053
    component: kube-scheduler
    since: '1.37'
    seenOn: [1.37.3, 1.38.0-rc.0]
    observation: >-
      All pods are bound in the end, and no sentence promises that this happens at the first attempt. Upstream labels
      it a bug.
    behaviours: [CROSS-03]
    values: [group-claim|sharing-gang|gang-claim]
    failsWith: '\Athe scheduler reported errors: (?=.*allocated elsewhere)([^\n]*(allocated elsewhere|PodGroupPostFilter
      plugins: not found|parent pod group \S+ encountered an error)[^\n]*(\n|\Z))+\Z'

  - id: group-post-filter-finds-no-state
    summary: >-
      a gang that cannot be scheduled yet now and then gets an error from PodGroupPostFilter, which finds no cycle state
    symptom: >-
      A pod of a gang that has to wait has an event with "PodGroupPostFilter plugins: not found".
    workaround: >-
      None is needed: the gang is tried again.
    trigger:
      when: pod.group
      stuck: scheduler
      message: PodGroupPostFilter plugins
    component: kube-scheduler
    since: '1.37'
    seenOn: [1.37.3]
    observation: The gang is tried again and bound. No sentence promises that a refusal is never an error.
    behaviours: [CROSS-03]
    values: [gang|group-claim|sharing-gang|gang-claim]
    failsWith: '\Athe scheduler reported errors: (?=.*PodGroupPostFilter plugins: not found)([^\n]*(PodGroupPostFilter
      plugins: not found|parent pod group \S+ encountered an error)[^\n]*(\n|\Z))+\Z'
    foundByUs: true
    filing:
      steps: >-
        Create a gang whose pods have claims, while other pods hold all devices. Now and then a pod of the gang gets the
        event "running PodGroupPostFilter plugins: not found" in place of a plain refusal.
      cause: >-
        The DynamicResources plugin creates the group's cycle state in `PreFilter`. If the group's cycle fails before that
        has run for any pod, `PodGroupPostFilter` returns the missing state as an error.
      search: No report was found by a search of the issues for that message. kubernetes#140535 added the code.

  - id: kubernetes/kubernetes#143450
    summary: >-
      after a failed PreBind, a device that a claim holds can look free for a moment and go to a second claim
    link: https://github.com/kubernetes/kubernetes/pull/143450
    component: kube-scheduler
    since: '1.37'
    fixedIn: [1.38.0]
    seenOn: [1.37.3]
    promise:
      text: AllowMultipleAllocations marks whether the device is allowed to be allocated to multiple DeviceRequests.
      link: https://github.com/kubernetes/api/blob/10b39a39bcee/resource/v1/types.go#L512
    behaviours: [CROSS-07, CROSS-13]
    values: [group-claim|sharing-gang|gang-claim]
    failsWith: a pod for more than is left should have stayed pending|is overdrawn|is held by
    intermittent: true

  - id: kubernetes/kubernetes#139939
    summary: a container shows no health for devices that it got through an extended resource
    link: https://github.com/kubernetes/kubernetes/issues/139939
    symptom: The container's status has no allocatedResourcesStatus, even when its device fails.
    workaround: Ask for the device with a claim.
    trigger:
      when: pod.extended
    component: kubelet
    since: '1.34'
    seenOn: [1.34.3, 1.37.3, 1.38.0-rc.0]
    promise:
      text: AllocatedResourcesStatus represents the status of various resources allocated for this Pod.
      link: https://github.com/kubernetes/api/blob/10b39a39bcee/core/v1/types.go#L3606
    behaviours: [CROSS-24]
    values: [extended|implicit-extended|capacity-extended]
    failsWith: 'to show its devices as healthy; last seen: \w+ shows \[\]'

  - id: pod-resources-lists-the-whole-claim
    summary: PodResources lists all devices of a claim for a container that has only one of its requests
    symptom: Monitoring attributes a device to containers that do not have it.
    workaround: Give each container a claim of its own.
    trigger:
      when: pod.namesRequest || pod.extended && pod.containers > 1
    component: kubelet
    since: '1.32'
    seenOn: [1.34.3, 1.37.3, 1.38.0-rc.0]
    promise:
      text: DynamicResource contains information about the devices assigned to a container by DRA
      link: https://github.com/kubernetes/kubelet/blob/63b3249/pkg/apis/podresources/v1/api.proto#L81
    behaviours: [CROSS-23]
    values: [two-containers|sidecar, matching|distinct|derived|extended|implicit-extended|capacity-extended]
    failsWith: listed for a container that does not have them
    foundByUs: true
    filing:
      steps: >-
        Run a pod with a claim of two requests and two containers, each of which names one request, or with two containers
        that each ask for one unit of an extended resource that DRA serves. Each container gets one device. Call `List`
        on the kubelet's PodResources socket. Both containers are listed with both devices, so a monitor charges each
        device to both.
      cause: >-
        In `pkg/kubelet/cm/container_manager_linux.go`, `GetDynamicResources` lists every device of each claim that
        the container refers to. It does not compare a device's request names with the request that the container names,
        as `GetResources` does for the CDI devices.
      search: No report was found by a search of the issues for PodResources with the request of a container.

  - id: pod-resources-lists-the-whole-claim
    summary: >-
      PodResources lists the devices of all of a pod's extended resources for each container that has one of them
    symptom: Monitoring attributes the device of one extended resource to a container that has another.
    workaround: Give each container a claim of its own in place of the extended resource.
    trigger:
      when: pod.extended && pod.containers > 1
    component: kubelet
    since: '1.34'
    seenOn: [1.34.3, 1.37.3, 1.38.0-rc.0]
    promise:
      text: DynamicResource contains information about the devices assigned to a container by DRA
      link: https://github.com/kubernetes/kubelet/blob/63b3249/pkg/apis/podresources/v1/api.proto#L81
    behaviours: [CROSS-23]
    values: [extended|implicit-extended|capacity-extended, beside-extended]
    failsWith: listed for a container that does not have them
    foundByUs: true

  - id: kubernetes/kubernetes#134434
    summary: tolerations are not copied into the allocation, so a pod is evicted although it tolerates the taint
    link: https://github.com/kubernetes/kubernetes/issues/134434
    component: kube-scheduler
    since: '1.33'
    fixedIn: [1.35.0]
    seenOn: [1.34.3]
    promise:
      text: A copy of all tolerations specified in the request at the time when the device got allocated.
      link: https://github.com/kubernetes/api/blob/v0.34.3/resource/v1/types.go#L1525
    behaviours: [CROSS-04, CROSS-09]
    values: [tolerated-taint]
    failsWith: 'the result''s tolerations: None|evicted for a tolerated taint'

  - id: kubernetes/kubernetes#141290
    summary: a pod that got its device through an extended resource is not evicted
    link: https://github.com/kubernetes/kubernetes/issues/141290
    component: device-taint-eviction-controller
    since: '1.34'
    fixedIn: [1.37.2]
    seenOn: [1.34.3]
    promise:
      text: >-
        In addition, should any of the allocated devices get tainted with NoExecute after allocation and that effect
        is not tolerated, then all pods consuming the ResourceClaim get deleted to evict them.
      link: https://github.com/kubernetes/api/blob/v0.36.0/resource/v1/types.go#L1102
    behaviours: [CROSS-09]
    values: [extended|implicit-extended|capacity-extended]
    failsWith: the pods to be evicted

  - id: kubernetes/kubernetes#134482
    summary: health is looked up by the pod's name for a claim, so it is missing for generated and aliased claims
    link: https://github.com/kubernetes/kubernetes/pull/134875
    component: kubelet
    since: '1.34'
    fixedIn: [1.35.0]
    seenOn: [1.34.3]
    gate: ResourceHealthStatus
    promise:
      text: AllocatedResourcesStatus represents the status of various resources allocated for this Pod.
      link: https://github.com/kubernetes/api/blob/v0.34.3/core/v1/types.go#L3378
    behaviours: [CROSS-24]
    values: [template|aliased-claim]
    failsWith: 'to show its devices as healthy; last seen: \w+ shows \[\]'

  - id: health-only-for-generated-claims
    summary: health is missing for any claim that was not made from a template
    component: kubelet
    since: '1.35'
    firstPassed: [1.36.8]
    gate: ResourceHealthStatus
    promise:
      text: AllocatedResourcesStatus represents the status of various resources allocated for this Pod.
      link: https://github.com/kubernetes/api/blob/v0.36.0/core/v1/types.go#L3392
    behaviours: [CROSS-24]
    values: [claim|aliased-claim]
    failsWith: 'to show its devices as healthy; last seen: \w+ shows \[\]'

  - id: health-ignores-the-request
    summary: a container that names one request shows the health of all devices of the claim
    component: kubelet
    since: '1.34'
    firstPassed: [1.36.8]
    seenOn: [1.34.3]
    gate: ResourceHealthStatus
    promise:
      text: If empty, everything from the claim is made available, otherwise only the result of this request.
      link: https://github.com/kubernetes/api/blob/v0.36.0/core/v1/types.go#L2896
    behaviours: [CROSS-24]
    values: [two-containers|sidecar, matching|distinct|derived]
    failsWith: 'to show its devices as healthy; last seen: .*shows \[''Healthy'', ''Healthy''\] for \[''wanted-\d''\]'

  - id: kubernetes/kubernetes#138882
    summary: the scheduler panics when a request for all devices matches one that consumes counters
    link: https://github.com/kubernetes/kubernetes/issues/138882
    component: kube-scheduler
    since: '1.35'
    fixedIn: [1.35.6, 1.36.2]
    promise:
      text: >-
        Each partition will specify how many counters it will consume from the counter set, which allows the scheduler
        to keep track of available counters in a counter set and decide whether a partition can be allocated.
      link: https://github.com/kubernetes/enhancements/blob/64765b4b0238/keps/sig-scheduling/4815-dra-partitionable-devices/README.md?plain=1#L340
    behaviours: [CROSS-02]
    values: [all|fallback-to-all|admin, partition|grouped-partition|partition-share|unlimited-share]
    failsWith: kube-scheduler exited
    crashes: [crossings]

  - id: kubernetes/kubernetes#139034
    summary: >-
      The counters of an allocated shareable device are taken for free, so overlapping partitions are handed out
    link: https://github.com/kubernetes/kubernetes/issues/139034
    component: kube-scheduler
    since: '1.34'
    fixedIn: [1.36.2]
    promise:
      text: >-
        When a device is allocated, the portion of counters it uses will no longer be available for use by other devices.
      link: https://github.com/kubernetes/api/blob/v0.36.0/resource/v1/types.go#L220
    behaviours: [CROSS-01, CROSS-07]
    values: [partition-share|unlimited-share]
    failsWith: should have stayed pending
    foundByUs: true

  - id: health-skips-sidecars
    summary: a sidecar shows no health for its devices
    symptom: The sidecar's status has no allocatedResourcesStatus, even when its device fails.
    workaround: Let a main container use the claim too, and read its status.
    trigger:
      when: pod.sidecar
    component: kubelet
    since: '1.34'
    seenOn: [1.34.3, 1.38.0-rc.0]
    promise:
      text: AllocatedResourcesStatus represents the status of various resources allocated for this Pod.
      link: https://github.com/kubernetes/api/blob/10b39a39bcee/core/v1/types.go#L3606
    behaviours: [CROSS-24]
    values: [sidecar]
    failsWith: 'to show its devices as healthy; last seen: sidecar shows \[\]'
    foundByUs: true
    filing:
      steps: >-
        Run a pod whose sidecar, an init container with `restartPolicy: Always`, uses a claim of a driver that reports
        health. The sidecar gets the device, but its entry in `status.initContainerStatuses` never has `allocatedResourcesStatus`.
        A main container that uses the same claim has it.
      cause: In `pkg/kubelet/cm/dra/manager.go`, `UpdateAllocatedResourcesStatus` goes through `status.containerStatuses`
        alone.
      search: >-
        No report was found by a search of the issues for allocatedResourcesStatus with init containers. A draft of
        kubernetes#139941 covered sidecars.

  - id: kubernetes/kubernetes#139772
    summary: a status update by an old client drops the pod's record of its generated claims
    link: https://github.com/kubernetes/kubernetes/issues/139772
    symptom: The pod's status.resourceClaimStatuses is gone after a controller has updated its status.
    workaround: Let controllers patch a pod's status and not replace it, or build them with a current client.
    component: kube-apiserver
    since: '1.32'
    firstPassed: [1.37.3]
    seenOn: [1.34.3]
    promise:
      text: >-
        Existing clients need not be aware of your change in order for them to continue to function as they did previously,
        even when your change is in use.
      link: https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api_changes.md
    behaviours: ['OLD-01[*Pod.status.*Claim*]']
    failsWith: 'the field was lost by writes to: status of'

  # The kubelet looks the claims up in the status, and each try fails with "ResourceClaim not created yet".
  - id: kubernetes/kubernetes#139772
    summary: a terminating pod whose status has lost its claims is never unprepared, and does not go
    link: https://github.com/kubernetes/kubernetes/issues/139772
    symptom: The pod stays Terminating, and its devices stay prepared.
    workaround: Let controllers patch a pod's status and not replace it, or build them with a current client.
    component: kubelet
    since: '1.32'
    firstPassed: [1.37.3]
    seenOn: [1.34.3]
    promise:
      text: >-
        Existing clients need not be aware of your change in order for them to continue to function as they did previously,
        even when your change is in use.
      link: https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api_changes.md
    behaviours: ['OLD-02[*resourceClaimStatuses-terminating]']
    step: ending
    failsWith: the pod to go

  - id: kubernetes/kubernetes#137347
    summary: a later alternative for all devices is judged with the mode and count of the first
    link: https://github.com/kubernetes/kubernetes/issues/137347
    component: kube-scheduler
    since: '1.33'
    fixedIn: [1.36.0]
    seenOn: [1.34.3]
    promise:
      text: It tries to satisfy them in the order in which they are listed here.
      link: https://github.com/kubernetes/api/blob/v0.35.0/resource/v1/types.go#L856
    behaviours: [CROSS-01, CROSS-02, CROSS-04, CROSS-11, CROSS-12, CROSS-20, CROSS-22, CROSS-30]
    values: [fallback-to-all]
    failsWith: >-
      devices that were not asked for|the number of (different )?devices|configuration|should have stayed pending|to
      be bound; last seen: .*cannot allocate all claims

  - id: kubernetes/kubernetes#135901
    summary: the claims that a pod lists after an already prepared one are never prepared
    link: https://github.com/kubernetes/kubernetes/issues/135901
    component: kubelet
    since: '1.34'
    fixedIn: [1.34.4, 1.35.1]
    seenOn: [1.34.3]
    promise:
      text: The resources will be made available to those containers which consume them by name.
      link: https://github.com/kubernetes/api/blob/v0.35.0/core/v1/types.go#L4399
    behaviours: [CROSS-20, CROSS-21, CROSS-25, CROSS-26, CROSS-30]
    values: [beside-used-claim]
    failsWith: >-
      the pods to run; last seen: .*Pending|the claim is prepared: False|started while claim .* was not prepared

  - id: kubernetes/kubernetes#135901
    summary: the claims that a pod lists after an already prepared one are never prepared
    link: https://github.com/kubernetes/kubernetes/issues/135901
    component: kubelet
    since: '1.34'
    fixedIn: [1.34.4, 1.35.1]
    seenOn: [1.34.3]
    promise:
      text: The resources will be made available to those containers which consume them by name.
      link: https://github.com/kubernetes/api/blob/v0.35.0/core/v1/types.go#L4399
    behaviours: [CROSS-20, CROSS-21, CROSS-25, CROSS-26, CROSS-30]
    values: [beside-extended, sharing-pods]
    failsWith: >-
      the pods to run; last seen: .*Pending|the claim is prepared: False|started while claim .* was not prepared

  - id: kubernetes/kubernetes#140274
    summary: each further prepare of a claim adds its CDI devices to the container once more
    link: https://github.com/kubernetes/kubernetes/pull/140274
    component: kubelet
    since: '1.32'
    fixedIn: [1.34.12, 1.36.4]
    firstPassed: [1.35.12]
    observation: No sentence says that each CDI device is passed only once. Upstream treats it as a bug.
    behaviours: [CROSS-23, CROSS-26]
    values: [sharing-pods|group-claim|sharing-gang|gang-claim]
    failsWith: listed for a container that does not have them
    invariant: no_device_is_passed_twice

  - id: kubernetes/kubernetes#134880
    summary: >-
      an init container gets devices of its own for an extended resource, so the pod needs more than it asks for
    link: https://github.com/kubernetes/kubernetes/issues/134880
    symptom: The pod stays pending although the node has as many devices as any of its containers asks for.
    workaround: Let the init container and the main container share a claim in place of the extended resource.
    trigger:
      when: pod.initExtended
      stuck: scheduler
      message: cannot allocate all claims
    component: kube-scheduler
    since: '1.34'
    fixedIn: [1.35.0]
    seenOn: [1.34.3]
    observation: KEP-5004 first gave each container a request of its own. Upstream changed that as a bug fix.
    behaviours: [CROSS-02, CROSS-20, CROSS-30]
    values: [extended|implicit-extended|capacity-extended, init-and-main]
    failsWith: 'to be bound; last seen: .*cannot allocate all claims'

  - id: no-preemption-for-shared-capacity
    summary: >-
      no pod is preempted for a device whose holder has used up a counter through valueFrom, though one is for fixed
      counters
    symptom: A pod of high priority stays pending while one of low priority holds what it needs.
    workaround: Delete the holder yourself.
    trigger:
      when: requests.exists(r, r.devices.exists(d, d.countersFromCapacity))
    component: kube-scheduler
    since: '1.38'
    seenOn: [1.38.0-rc.0]
    observation: Both features are alpha, and no text that we found says whether they work together.
    behaviours: [CROSS-01]
    values: [preemptor, shared-capacity]
    failsWith: 'the holder to be preempted; last seen: Unschedulable'
    foundByUs: true
    filing:
      steps: >-
        Turn DRAPreemption and DRASharedConsumableCapacity on. Publish devices that consume a counter through `valueFrom`,
        and let a pod of low priority use the counter up. A pod of high priority that asks for a share stays pending, and
        nobody is preempted. With fixed amounts in `consumesCounters`, the holder is preempted.
      cause: >-
        When the scheduler simulates the removal of a victim, it takes the victim's devices and capacity out of the
        allocated state, but not the counters that the allocation consumed.
      search: No report was found by a search of the issues for preemption with shared consumable capacity.

  - id: kubernetes/kubernetes#139772
    summary: a pod whose status has lost its claim for an extended resource never gets it back
    link: https://github.com/kubernetes/kubernetes/issues/139772
    symptom: The pod's status.extendedResourceClaimStatus is gone for good after a controller has updated its status.
    workaround: Let controllers patch a pod's status and not replace it, or build them with a current client.
    component: kube-apiserver
    since: '1.32'
    firstPassed: [1.37.3]
    seenOn: [1.34.3]
    promise:
      text: >-
        Existing clients need not be aware of your change in order for them to continue to function as they did previously,
        even when your change is in use.
      link: https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api_changes.md
    behaviours: ['OLD-02[*extendedResourceClaimStatus-bound]', 'OLD-02[*extendedResourceClaimStatus-running]']
    step: the field
    failsWith: the field to be back

  - id: kubernetes/kubernetes#140274
    summary: >-
      a claim that is prepared twice lists its devices twice in the health status, so every update of the pod's status
      is refused
    link: https://github.com/kubernetes/kubernetes/pull/140274
    symptom: A pod whose containers run is still shown as Pending.
    workaround: Give each pod claims of its own, or turn ResourceHealthStatus off.
    trigger:
      when: claims.exists(c, c.shared)
    component: kubelet
    since: '1.32'
    fixedIn: [1.34.12, 1.36.4]
    firstPassed: [1.35.12]
    seenOn: [1.34.3]
    observation: No sentence says that each CDI device is passed only once. Upstream treats it as a bug.
    gate: ResourceHealthStatus
    behaviours: [CROSS-20, CROSS-30]
    values: [beside-template|before-template, sharing-pods]
    failsWith: 'the pods to run; last seen: .*Pending'

  # With no other claim it takes two calls to prepare that overlap, as they do on a busy machine.
  - id: kubernetes/kubernetes#140274
    summary: >-
      a claim that is prepared twice lists its devices twice in the health status, so every update of the pod's status
      is refused
    link: https://github.com/kubernetes/kubernetes/pull/140274
    component: kubelet
    since: '1.32'
    fixedIn: [1.34.12, 1.36.4]
    firstPassed: [1.35.12]
    seenOn: [1.34.3]
    observation: No sentence says that each CDI device is passed only once. Upstream treats it as a bug.
    gate: ResourceHealthStatus
    behaviours: [CROSS-20, CROSS-30]
    values: [sharing-pods|group-claim|sharing-gang|gang-claim]
    mayPass: true
    failsWith: 'the pods to run; last seen: .*; a container got a CDI device twice'

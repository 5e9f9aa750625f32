# Real bugs that no test shows. Those that a test does show are the known issues.
schemaVersion: 1
bugs:
  - id: kubernetes/kubernetes#133920
    link: https://github.com/kubernetes/kubernetes/issues/133920
    summary: Kubelet 1.34.0 deadlocks once its connection to a driver has been idle for 30 minutes.
    reason: No test waits that long.
  - id: tracker-panics-on-a-growing-slice
    summary: >-
      With DRADeviceTaints on, kube-controller-manager 1.34.3 panics in the slice tracker (`syncSlice`, index out of
      range) when a new DeviceClass overtakes an update that adds devices to a slice.
    reason: >-
      No test can force that order. Runs have hit it by chance, and the cause is read from the source. Tests avoid
      it, by giving a slice that grows a new name or by running alone.
  - id: allocation-without-timestamp-is-not-reserved
    summary: >-
      With DRADeviceBindingConditions on, kube-scheduler 1.34 cannot reserve a claim whose allocation has no
      `allocationTimestamp`. It adds one, but an allocation may not change.
    reason: No test leaves the field out. Where a test writes an allocation itself, the harness sets it.
  - id: quota-misses-what-its-cache-lacks
    summary: >-
      The quota controller works from caches. If a claim is deleted before it has seen the usage rise, or a quota is
      created before it has seen a claim, the usage stays wrong until its next resync.
    reason: No test can force that order. CLAIM-15 and CLAIM-16 avoid it with a canary quota.
  - id: claim-controller-backs-off-for-minutes
    summary: >-
      When many bound pods share claims that are being reserved at the same time, the claim controller loses so many
      conflicts that it puts off its retries for minutes.
    reason: It takes hundreds of pods and would hold up later tests. EVICT-27 avoids it by binding its pods last.
  - id: kubernetes/kubernetes#77988
    link: https://github.com/kubernetes/kubernetes/issues/77988
    summary: >-
      A deletion that the API server has begun ignores a finalizer that is added meanwhile. So a claim that is deleted
      just as it is allocated can vanish under its bound pod.
    reason: >-
      No test forces that order. The fuzzer hit it on 1.37.3 on a busy machine, and now passes over it.

schemaVersion: 1
issues:
  - id: kubernetes/kubernetes#134434
    summary: tolerations are not copied into the allocation, so a pod is evicted although it tolerates the taint
    link: https://github.com/kubernetes/kubernetes/issues/134434
    component: kube-scheduler
    since: "1.33"
    fixedIn: ["1.35.0"]
    behaviours: [TAINT-25, "EVICT-08[scheduled_*]", "EVICT-10[scheduled_*]"]
    failsWith: the allocation holds no tolerations|should have stayed, but was evicted

  - id: kubernetes/kubernetes#141620
    summary: a rule without a selector taints every device for the scheduler
    link: https://github.com/kubernetes/kubernetes/issues/141620
    component: kube-scheduler
    since: "1.33"
    behaviours: ["TAINT-29[no_selector_bars_nothing*]"]
    failsWith: the rule tainted a device

  - id: kubernetes/kubernetes#141620
    summary: a NoExecute rule without a selector evicts from every device
    link: https://github.com/kubernetes/kubernetes/issues/141620
    component: device-taint-eviction-controller
    since: "1.33"
    fixedIn: ["1.35.0"]
    behaviours: ["TAINT-29[no_selector_evicts_nothing*]"]
    failsWith: should have stayed, but was evicted

  - id: kubernetes/kubernetes#134152
    summary: a rule evicts only from devices that a slice still lists
    link: https://github.com/kubernetes/kubernetes/issues/134152
    component: device-taint-eviction-controller
    since: "1.33"
    fixedIn: ["1.35.0"]
    behaviours: [EVICT-25]
    failsWith: for Pod pod-1 to be evicted

  - id: kubernetes/kubernetes#141290
    summary: a pod that got its device through an extended resource is not evicted
    link: https://github.com/kubernetes/kubernetes/issues/141290
    component: device-taint-eviction-controller
    since: "1.34"
    behaviours: [EVICT-26]
    failsWith: for Pod pod-1 to be evicted

  - id: toleration-without-effect-evicted
    summary: only a toleration that names NoExecute prevents eviction, though an empty effect matches all
    component: device-taint-eviction-controller
    since: "1.33"
    behaviours: [EVICT-09]
    failsWith: should have stayed, but was evicted
    foundByUs: true

  - id: new-pod-joins-tainted-claim
    summary: the taints of a claim that is allocated already are not checked, so a new pod is bound and evicted
    component: kube-scheduler
    since: "1.33"
    behaviours: [EVICT-22]
    failsWith: should have stayed pending, but was scheduled
    foundByUs: true

  - id: toleration-empty-key-accepted
    summary: a toleration with no key and operator Equal passes validation
    component: kube-apiserver
    since: "1.33"
    behaviours: [TAINT-15]
    failsWith: should have been rejected for tolerations.*, but was accepted
    foundByUs: true

  - id: tolerations-unlimited
    summary: the limit of 16 tolerations is not enforced
    component: kube-apiserver
    since: "1.33"
    behaviours: [TAINT-16]
    failsWith: should have been rejected for tolerations, but was accepted
    foundByUs: true

  # `deletePodHandler` clears its event function after first use, but every pod shares that variable.
  - id: only-first-eviction-has-event
    summary: only the first pod that is evicted after the controller has started gets an event
    component: device-taint-eviction-controller
    since: "1.33"
    behaviours: [EVICT-05]
    failsWith: for an event DeviceTaintManagerEviction
    foundByUs: true

  # On any class event the tracker replaces its copy of a rule-tainted slice and tells nobody. The controller
  # holds slices by pointer, so it can never drop the old copy. From 1.35 it does not use the tracker.
  - id: deleted-rule-still-evicts
    summary: if a DeviceClass was added while a rule stood, deleting the rule does not cancel its evictions
    component: device-taint-eviction-controller
    since: "1.33"
    fixedIn: ["1.35.0"]
    behaviours: ["EVICT-15[*-rule]"]
    failsWith: for an event DeviceTaintManagerEviction|should have stayed, but was evicted
    foundByUs: true

  # The tracker's handlers for slices, classes and rules each merge a slice and store it, with no lock around the
  # two steps. One that read the rules too early can store last. The next change to the slice brings the taint back.
  - id: tracker-loses-a-taint-at-start
    summary: a scheduler that starts now and then loses a rule's taint, and allocates the device until its slice changes
    component: kube-scheduler
    since: "1.33"
    intermittent: true
    behaviours: [QUEUE-17]
    failsWith: "assert \\['dev-0', 'dev-2'\\] == \\['dev-2'\\]"
    foundByUs: true

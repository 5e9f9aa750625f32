# Faults in the set-up of tests that a known issue covers. Each fails much as the known issue does.
- name: the ordinary user of a partition is refused
  file: dra_suites/allocation/test_found_by_fuzzing.py
  old: "counters=ONE_SLOT)\n    hold(scenario, count(1))"
  new: "counters=ONE_SLOT)\n    hold(scenario, count(2))"
  suspects: [ALLOC-34]
  target: upstream

- name: the ordinary user of a shareable device is refused
  file: dra_suites/allocation/test_found_by_fuzzing.py
  old: "fields=SHAREABLE)])\n    hold(scenario, count(1))"
  new: "fields=SHAREABLE)])\n    hold(scenario, count(1, capacity={'memory': '9Gi'}))"
  suspects: [ALLOC-41]
  target: upstream
  flavor: consumable-capacity

- name: the second slice is missing, so the scheduler refuses and does not panic
  file: dra_suites/consumable_capacity/test_sharing.py
  old: devices(1, "first"), devices(1, "second")
  new: devices(1, "first")
  suspects: [CAP-03]
  target: upstream
  flavor: consumable-capacity

- name: the first user of two shareable devices is refused
  file: dra_suites/consumable_capacity/test_sharing.py
  old: asking(scenario, taken)
  new: asking(scenario, "9Gi")
  suspects: [CAP-04]
  target: upstream
  flavor: consumable-capacity

- name: the node of 31 devices has none
  file: dra_suites/allocation/test_hard_searches.py
  old: devices(size, size=size)
  new: devices(size % 31, size=size)
  suspects: [ALLOC-17]
  target: upstream

- name: every burst seems to hand a device out twice
  file: dra_suites/allocation/test_requests.py
  old: (each["pool"], each["device"])
  new: each["device"]
  suspects: [ALLOC-03]
  target: upstream

- name: the pod that should take the last device is refused
  file: dra_suites/prioritized_list/test_choice.py
  old: where(index=taken)
  new: where(index=2 * taken)
  suspects: [PRIO-16]
  target: upstream
  kubernetes: "1.33"

- name: the usage of a quota never falls
  file: dra_suites/claims/test_counting.py
  old: "    claim.delete()\n"
  new: ""
  suspects: [CLAIM-16]
  target: upstream
  kubernetes: "1.33"

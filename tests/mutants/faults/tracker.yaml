- name: a rule without a selector taints everything (141620)
  file: dra_reference/tracker/filters.py
  old: return override.spec.device_selector
  new: return override.spec.device_selector or _EVERY_DEVICE
  suspects: [TAINT-29]

- name: a selector's pool is ignored
  file: dra_reference/tracker/filters.py
  old: " or criteria.pool not in (None, pool)"
  new: ""
  suspects: [TAINT-27, TAINT-32]

- name: a rule's taint replaces the driver's
  file: dra_reference/tracker/merging.py
  old: taints = device.taints + tuple(
  new: taints = tuple(
  suspects: [TAINT-31]

- name: a rule misses slices that come after it
  order: true
  file: dra_reference/tracker/view.py
  old: "                for uid in self._overrides:\n                    self._evaluate"
  new: "                for uid in self._overrides if old else ():\n                    self._evaluate"
  suspects: [TAINT-32]

- name: a deleted rule keeps its taint
  order: true
  file: dra_reference/tracker/view.py
  old: changed = self._forget_selections(uid)
  new: changed = self._forget_selections(uid) & set()
  suspects: [QUEUE-12]

- name: the lowest priority wins
  file: dra_reference/tracker/merging.py
  old: return -override.spec.devices.priority,
  new: return override.spec.devices.priority,
  suspects: [PATCH-05]

- name: at equal priority the younger patch wins
  file: dra_reference/tracker/merging.py
  old: priority, age,
  new: priority, -age,
  suspects: [PATCH-06]

- name: null leaves an attribute that is written without its domain
  file: dra_reference/tracker/merging.py
  old: "        _take(attributes, driver, name)\n"
  new: "        attributes.pop(name, None)\n"
  suspects: [PATCH-03]

- name: a faulty filter raises no event
  file: dra_reference/tracker/view.py
  old: self._on_fault(first_fault)
  new: pass
  suspects: [PATCH-09]

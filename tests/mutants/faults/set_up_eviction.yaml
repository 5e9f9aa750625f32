# Each of these fails with a message that is on record for its test, but in another step or on every try.
- name: no eviction has an event, not even the first (set-up of EVICT-05)
  file: dra_suites/eviction/consumers.py
  old: EVENT_REASON = "DeviceTaintManagerEviction"
  new: EVENT_REASON = "DeviceTaintManagerEvictionNeverSent"
  suspects: [EVICT-05]
  target: upstream

- name: a rule evicts before it is deleted (set-up of EVICT-15)
  file: dra_suites/eviction/test_deadlines.py
  old: taint_first_device(scenario, pool, source, no_execute())
  new: taint_first_device(scenario, pool, source, no_execute(age=2 * AN_HOUR if source == "rule" else 60))
  suspects: [EVICT-15]
  target: upstream

- name: a restarted scheduler never has the rule's taint (set-up of QUEUE-17)
  file: dra_suites/scheduler_events/test_watches.py
  old: scenario.rule(taint(NO_SCHEDULE), device="dev-0")
  new: scenario.rule(taint(NO_SCHEDULE), device="absent")
  suspects: [QUEUE-17]
  target: upstream

- name: a recreated claim always counts as unprepared (set-up of NODE-15)
  file: dra_suites/kubelet/test_reused_names.py
  old: return plugin.calls("unprepare", claim=claim.uid)
  new: return plugin.calls("unprepare", claim=old_claim.uid)
  suspects: [NODE-15]
  target: upstream

# Not for kubectl. Needs a checkout of KAI-Scheduler in $KAI, with cmd/scheduler, cmd/binder and
# cmd/podgrouper built into its bin/:
#   KAI=~/KAI-Scheduler dra-conformance run --scheduler examples/schedulers/kai.yaml
schemaVersion: 1
name: kai-scheduler
version: 72de64fc
kubernetes: "1.34"  # It is built on the scheduler plugins of this release.
features: []  # It allocates with every optional feature off.
commands:
  scheduler:
    - $(KAI)/bin/scheduler
    - --schedule-period=200ms
    - --qps=1000
    - --listen-address=127.0.0.1:0
    - --plugin-server-port=0
  binder: [$(KAI)/bin/binder, --qps=1000, --metrics-bind-address=0, --health-probe-bind-address=0]
  pod-grouper: [$(KAI)/bin/podgrouper, --qps=1000, --metrics-bind-address=0, --health-probe-bind-address=0]
manifests:
  - $(KAI)/deployments/kai-scheduler/crds
  - apiVersion: scheduling.run.ai/v2
    kind: Queue
    metadata: {name: department}
    spec: &unlimited
      resources:
        cpu: &all {quota: -1, limit: -1, overQuotaWeight: 1}
        memory: *all
        gpu: *all
  - apiVersion: scheduling.run.ai/v2
    kind: Queue
    metadata: {name: team}
    spec: {<<: *unlimited, parentQueue: department}
pod:
  labels: {kai.scheduler/queue: team}
  requests: {cpu: 10m}
gang:
  annotations: {pod-group-name: $(GANG)}
  group:
    apiVersion: scheduling.run.ai/v2alpha2
    kind: PodGroup
    spec: {minMember: $(SIZE), queue: team}

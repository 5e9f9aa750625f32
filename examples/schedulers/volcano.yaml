# Not for kubectl. Needs a checkout of Volcano in $VOLCANO, with cmd/scheduler and cmd/controller-manager
# built into its bin/:
#   VOLCANO=~/volcano dra-conformance run --scheduler examples/schedulers/volcano.yaml
schemaVersion: 1
name: volcano
version: ed72c7c81
kubernetes: "1.36"  # It is built on the scheduler plugins of this release.
features: [prioritized_list, admin_access, taints, partitionable_devices, consumable_capacity]
commands:
  scheduler:
    - $(VOLCANO)/bin/scheduler
    - --kubeconfig=$(KUBECONFIG)
    - --scheduler-conf=$(FILES)/scheduler.conf
    - --schedule-period=200ms
    - --leader-elect=false
    - --cache-dumper=false
  controllers:  # They make a PodGroup for each pod, and open the queue.
    - $(VOLCANO)/bin/controller-manager
    - --kubeconfig=$(KUBECONFIG)
    - --controllers=+pg-controller,+queue-controller
    - --leader-elect=false
    - --kube-api-qps=1000
    - --kube-api-burst=2000
env:
  DEBUG_SOCKET_DIR: $(FILES)
files:
  scheduler.conf:
    actions: enqueue, allocate, backfill
    tiers:
      - plugins: [{name: priority}, {name: gang}, {name: conformance}]
      - plugins:
          - name: predicates
            arguments: {predicate.DynamicResourceAllocationEnable: true}
          - name: proportion
          - name: nodeorder
manifests:
  - $(VOLCANO)/config/crd/volcano/bases
pod:
  requests: {cpu: 10m}  # Without, `backfill` places the pod, and not `allocate` as it does real jobs.
gang:
  annotations: {scheduling.k8s.io/group-name: $(GANG)}
  group:
    apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    spec: {minMember: $(SIZE), queue: default}

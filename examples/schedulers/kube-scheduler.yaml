# Not for kubectl. kube-scheduler under another name. Its known issues count as failures here.
#   dra-conformance run --scheduler examples/schedulers/kube-scheduler.yaml -m scheduler_conduct
schemaVersion: 1
name: second-scheduler
commands:
  scheduler:
    - $(KUBE_SCHEDULER)
    - --config=$(FILES)/config.json
    - --feature-gates=$(FEATURE_GATES)
    - --secure-port=0
files:
  config.json:
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection: {kubeconfig: "$(KUBECONFIG)", qps: 1000, burst: 2000}
    leaderElection: {leaderElect: false}
    podMaxBackoffSeconds: 1
    profiles: [{schedulerName: second-scheduler}]

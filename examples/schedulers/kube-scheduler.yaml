# Not for kubectl. kube-scheduler under another name:
#   dra-conformance run --scheduler examples/schedulers/kube-scheduler.yaml --flavor defaults
schemaVersion: 1
name: second-scheduler
commands:
  scheduler: ["$(KUBE_SCHEDULER)", "--config=$(FILES)/config.json", --secure-port=0]
files:
  config.json:
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection: {kubeconfig: "$(KUBECONFIG)", qps: 1000, burst: 2000}
    leaderElection: {leaderElect: false}
    podMaxBackoffSeconds: 1
    profiles: [{schedulerName: second-scheduler}]

# Needs: dra-conformance up --kubernetes 1.37 --devices h100
# Evicts the pods on the first GPU of every node, and keeps new ones off it.
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata: {name: failing-gpu}
spec:
  deviceSelector: {driver: gpu.nvidia.com, device: gpu-0}
  taint: {key: example.com/failing, effect: NoExecute}

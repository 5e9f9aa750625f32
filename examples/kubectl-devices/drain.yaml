# Needs the reference's kinds, which `dra-conformance up --target reference` has.
# Effect None does nothing yet. Change it to NoExecute to drain the GPUs of node-1.
apiVersion: reference.dra-conformance.dev/v1alpha1
kind: DeviceTaintRule
metadata:
  name: drain-node-1
spec:
  deviceSelector:
    driver: gpu.example.com
    pool: node-1
  taint:
    key: maintenance
    effect: None

# Needs the reference's kinds, which `dra-conformance up --target reference` has.
# Asks what draining one node's GPUs would do. Change the effect to NoExecute to do it.
apiVersion: reference.dra-conformance.dev/v1alpha1
kind: DeviceTaintRule
metadata:
  name: drain-node-1
spec:
  deviceSelector:
    driver: gpu.example.com
    pool: node-1
  taint:
    key: example.com/maintenance
    value: firmware
    effect: None

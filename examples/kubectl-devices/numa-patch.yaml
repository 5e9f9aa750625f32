# Needs the reference's kinds, which `dra-conformance up --target reference` has.
# Corrects the NUMA node that the driver reports for one device.
apiVersion: reference.dra-conformance.dev/v1alpha1
kind: ResourceSlicePatch
metadata:
  name: fix-numa
spec:
  devices:
    filter:
      pool: node-2
      device: gpu-2
    attributes:
      gpu.example.com/numa: {int: 0}

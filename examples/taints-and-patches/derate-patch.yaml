# Needs the reference's kinds, which `dra-conformance up --target reference` has.
# Corrects what the driver says about its A100s.
apiVersion: reference.dra-conformance.dev/v1alpha1
kind: ResourceSlicePatch
metadata:
  name: derate-a100
spec:
  devices:
    filter:
      driver: gpu.example.com
      selectors:
        - cel:
            expression: device.attributes["gpu.example.com"].model == "a100"
    priority: 10
    attributes:
      admin.example.com/tier:
        string: batch
      gpu.example.com/nvlink:
        "null": {}  # Removes the attribute. Without the quotes, YAML reads no key here.
    capacity:
      gpu.example.com/memory:
        value: 32Gi

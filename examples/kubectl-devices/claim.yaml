# One large GPU, or else three small ones on one NUMA node.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: training
spec:
  devices:
    requests:
      - name: gpu
        firstAvailable:
          - name: large
            deviceClassName: gpu
            selectors:
              - cel:
                  expression: device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("40Gi"))
          - name: small
            deviceClassName: gpu
            count: 3
            selectors:
              - cel:
                  expression: device.attributes["gpu.example.com"].model == "l4"
    constraints:
      - matchAttribute: gpu.example.com/numa

# Two nodes: three H100s, of which the driver reports one as faulty, and three L4s.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu
spec:
  selectors:
    - cel:
        expression: device.driver == "gpu.example.com"
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: node-1-gpus
spec:
  driver: gpu.example.com
  nodeName: node-1
  pool: {name: node-1, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes:
        model: {string: h100}
        numa: {int: 0}
      capacity:
        memory: {value: 80Gi}
    - name: gpu-1
      attributes:
        model: {string: h100}
        numa: {int: 0}
      capacity:
        memory: {value: 80Gi}
    - name: gpu-2
      attributes:
        model: {string: h100}
        numa: {int: 1}
      capacity:
        memory: {value: 80Gi}
      taints:
        - {key: ecc-errors, effect: NoSchedule}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: node-2-gpus
spec:
  driver: gpu.example.com
  nodeName: node-2
  pool: {name: node-2, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes:
        model: {string: l4}
        numa: {int: 0}
      capacity:
        memory: {value: 24Gi}
    - name: gpu-1
      attributes:
        model: {string: l4}
        numa: {int: 0}
      capacity:
        memory: {value: 24Gi}
    - name: gpu-2
      attributes:
        model: {string: l4}
        numa: {int: 1}
      capacity:
        memory: {value: 24Gi}

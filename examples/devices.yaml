# Not for kubectl. The config of a fake driver, for `dra-conformance up --devices FILE` or:
#   dra-driver --config examples/devices.yaml --node-name NODE
version: 1
name: gpu.example.com
pools:
  # Without a name or a node selection, a pool is local to the node and named after it.
  - devices:
      - name: gpu-0
        attributes:
          model: {string: large}
        capacity:
          memory: {value: 80Gi}
      - name: gpu-1
        attributes:
          model: {string: small}
        capacity:
          memory: {value: 16Gi}
        taints:
          - {key: gpu.example.com/overheating, effect: NoSchedule}
  - name: fabric
    allNodes: true
    devices:
      - name: link-0
        attributes:
          model: {string: link}

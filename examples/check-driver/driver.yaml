# Not for kubectl. The devices of this project's own driver, for: dra-driver --config driver.yaml
version: 1
name: gpu.example.com
health: true
pools:
  - devicesPerSlice: 2
    devices:
      - name: gpu-0
      - name: gpu-1
      - name: gpu-2
      - name: shared
        allowMultipleAllocations: true
        capacity: {memory: {value: 8Gi}}

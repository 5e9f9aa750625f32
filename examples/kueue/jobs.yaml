# Needs: dra-conformance up --devices h100, and Kueue; see docs/gpu-cluster.md.
# A quota of 8 GPUs, and two Jobs of 6. One waits until the other is done, though the nodes have 16.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: gpus}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [example.com/gpu]
      flavors:
        - name: h100
          resources: [{name: example.com/gpu, nominalQuota: 8}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team}
spec: {clusterQueue: gpus}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: six-gpus}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly: {deviceClassName: gpu.nvidia.com, count: 6}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: first
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpus, resourceClaimTemplateName: six-gpus}]
      containers:
        - name: worker
          image: example.com/trainer
          env: [{name: EXIT_AFTER_SECONDS, value: "20"}]
          resources:
            claims: [{name: gpus}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: second
  labels: {kueue.x-k8s.io/queue-name: team}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpus, resourceClaimTemplateName: six-gpus}]
      containers:
        - name: worker
          image: example.com/trainer
          env: [{name: EXIT_AFTER_SECONDS, value: "20"}]
          resources:
            claims: [{name: gpus}]

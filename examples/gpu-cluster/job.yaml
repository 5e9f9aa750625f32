# Needs: dra-conformance up --nodes 200 --devices h100
# 400 workers with a GPU each, which end after five seconds.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one-gpu}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly: {deviceClassName: gpu.nvidia.com}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  completions: 400
  parallelism: 400
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]
      containers:
        - name: worker
          image: example.com/trainer
          env: [{name: EXIT_AFTER_SECONDS, value: "5"}]
          resources:
            requests: {cpu: "8", memory: 64Gi}
            claims: [{name: gpu}]

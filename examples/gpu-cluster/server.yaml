# Needs: dra-conformance up --devices h100
# A server on one GPU. failing-gpu.yaml makes it move.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: server-gpu}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly: {deviceClassName: gpu.nvidia.com}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server}
spec:
  selector:
    matchLabels: {app: server}
  template:
    metadata:
      labels: {app: server}
    spec:
      resourceClaims: [{name: gpu, resourceClaimTemplateName: server-gpu}]
      containers:
        - name: server
          image: example.com/server
          resources:
            claims: [{name: gpu}]

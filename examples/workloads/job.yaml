# Four workers, each with an L4 of its own.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-l4
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu
            selectors:
              - cel:
                  expression: device.attributes["gpu.example.com"].model == "l4"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
        - name: own
          resourceClaimTemplateName: one-l4
      containers:
        - name: main
          image: trainer
          resources:
            claims:
              - name: own

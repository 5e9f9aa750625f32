# The driver writes the model in lower case.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: inference
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu
          selectors:
            - cel:
                expression: device.attributes["gpu.example.com"].model == "H100"

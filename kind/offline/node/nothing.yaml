# kind pipes this into both `kubectl create` and `kubectl apply`, and neither accepts an empty file.
apiVersion: v1
kind: ConfigMap
metadata:
  name: no-add-ons
  namespace: kube-system

# Not for kubectl apply, which drops the statuses. It is a dump for `kubectl devices`.
# Two running pods. The second has five minutes to save its work when maintenance begins.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: chat-gpu, namespace: web}
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu
status:
  allocation:
    devices:
      results:
        - request: gpu
          driver: gpu.example.com
          pool: node-1
          device: gpu-0
  reservedFor:
    - {resource: pods, name: chat, uid: 5f0c1a52-0000-4000-8000-000000000001}
---
apiVersion: v1
kind: Pod
metadata: {name: chat, namespace: web, uid: 5f0c1a52-0000-4000-8000-000000000001}
spec:
  nodeName: node-1
  resourceClaims:
    - {name: gpu, resourceClaimName: chat-gpu}
  containers:
    - {name: main, image: chat}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: finetune-gpu, namespace: ml}
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu
          tolerations:
            - {key: maintenance, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
status:
  allocation:
    devices:
      results:
        - request: gpu
          driver: gpu.example.com
          pool: node-1
          device: gpu-1
          tolerations:
            - {key: maintenance, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  reservedFor:
    - {resource: pods, name: finetune, uid: 5f0c1a52-0000-4000-8000-000000000002}
---
apiVersion: v1
kind: Pod
metadata: {name: finetune, namespace: ml, uid: 5f0c1a52-0000-4000-8000-000000000002}
spec:
  nodeName: node-1
  resourceClaims:
    - {name: gpu, resourceClaimName: finetune-gpu}
  containers:
    - {name: main, image: finetune}

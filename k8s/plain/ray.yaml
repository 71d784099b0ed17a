apiVersion: v1
kind: Service
metadata:
  name: wordgauss-ray
  labels: {wordgauss/step: ray}
spec:
  selector: {wordgauss/step: ray, wordgauss/role: head}
  ports: [{name: gcs, port: 6379}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wordgauss-ray-head
  labels: {wordgauss/step: ray, wordgauss/ray-node: head}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {wordgauss/step: ray, wordgauss/role: head}
  template:
    metadata:
      labels: {wordgauss/step: ray, wordgauss/role: head}
    spec:
      containers:
        - name: head
          image: wordgauss-train
          args: [head]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 3}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "1", memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wordgauss-ray-worker
  labels: {wordgauss/step: ray, wordgauss/ray-node: worker}
spec:
  replicas: 1
  selector:
    matchLabels: {wordgauss/step: ray, wordgauss/role: worker}
  template:
    metadata:
      labels: {wordgauss/step: ray, wordgauss/role: worker}
    spec:
      containers:
        - name: worker
          image: wordgauss-train
          args: [worker]
          readinessProbe: {tcpSocket: {port: 6380}, periodSeconds: 3} # open once it has joined
          resources:
            requests: {cpu: "8", memory: 16Gi}
            limits: {cpu: "8", memory: 16Gi}

apiVersion: batch/v1
kind: Job
metadata:
  name: wordgauss-train
  labels: {wordgauss/step: train, wordgauss/ray-node: driver}
spec:
  ttlSecondsAfterFinished: 600 # takes Ray's pods along, should k8s/run not be there to remove them
  template:
    metadata:
      labels: {wordgauss/step: train, wordgauss/role: driver}
    spec:
      containers:
        - name: driver
          image: wordgauss-train
          args:
            - driver
            - wordgauss
            - train
            - $(DATASET)
            - --out=$(MODEL)
            - --workers=$(WORKERS)
            - --config=/etc/wordgauss/options.toml
            - --address=$(RAY_HEAD)
            - --wait-seconds=900
          resources:
            requests: {cpu: "1", memory: 8Gi}
            limits: {cpu: "2", memory: 8Gi}

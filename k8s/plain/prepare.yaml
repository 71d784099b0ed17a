# The Job's pod is Spark's driver. The executors' number and size are in spark.conf.
apiVersion: batch/v1
kind: Job
metadata:
  name: wordgauss-prepare
  labels: {wordgauss/step: prepare}
spec:
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {wordgauss/step: prepare, wordgauss/role: driver}
    spec:
      serviceAccountName: wordgauss-driver
      containers:
        - name: driver
          image: wordgauss-spark
          args:
            - client
            - --properties-file
            - /etc/spark/spark.conf
            - /opt/wordgauss/deploy/prepare.py
            - $(CORPUS)
            - --out=$(DATASET)
            - --config=/etc/wordgauss/options.toml
          envFrom:
            - configMapRef: {name: wordgauss-job}
          env:
            - {name: EXECUTOR_TEMPLATE, value: wordgauss-executor}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "1", memory: 4Gi}
          volumeMounts:
            - {name: options, mountPath: /etc/wordgauss, readOnly: true}
            - {name: spark, mountPath: /etc/spark, readOnly: true}
      volumes:
        - name: options
          configMap: {name: wordgauss-options}
        - name: spark
          configMap: {name: wordgauss-spark}
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: wordgauss-executor
template:
  metadata:
    labels: {wordgauss/step: prepare, wordgauss/role: executor}
  spec:
    serviceAccountName: wordgauss-worker
    securityContext:
      runAsNonRoot: true
      runAsUser: 1000
      fsGroup: 1000
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: executor
        image: wordgauss-spark
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        envFrom: []
        volumeMounts: []
    volumes: []

apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: wordgauss-prepare
  labels: {wordgauss/step: prepare}
spec:
  type: Python
  pythonVersion: "3"
  mode: cluster
  sparkVersion: 4.3.0
  image: wordgauss-spark
  mainApplicationFile: local:///opt/wordgauss/deploy/prepare.py
  arguments: [CORPUS, --out, DATASET, --config, /etc/wordgauss/options.toml]
  restartPolicy: # a retry goes on from the first unfinished stage
    type: OnFailure
    onFailureRetries: 3
    onFailureRetryInterval: 30
    onSubmissionFailureRetries: 3
    onSubmissionFailureRetryInterval: 30
  timeToLiveSeconds: 3600
  volumes:
    - name: options
      configMap: {name: wordgauss-options}
  driver:
    labels: {wordgauss/step: prepare, wordgauss/role: driver}
    serviceAccount: wordgauss-driver
    cores: 1
    coreLimit: "1"
    memory: 2g
    memoryOverhead: 2g
    volumeMounts:
      - {name: options, mountPath: /etc/wordgauss, readOnly: true}
    podSecurityContext: &pod
      runAsNonRoot: true
      runAsUser: 1000
      fsGroup: 1000
      seccompProfile: {type: RuntimeDefault}
    securityContext: &container
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
  executor:
    labels: {wordgauss/step: prepare, wordgauss/role: executor}
    serviceAccount: wordgauss-worker
    instances: 4
    cores: 4
    coreLimit: "4"
    memory: 2g
    memoryOverhead: 6g # the work is done in Python, outside Java's heap
    deleteOnTermination: true
    volumeMounts: []
    podSecurityContext: *pod
    securityContext: *container

apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: wordgauss-train
  labels: {wordgauss/step: train}
spec:
  entrypoint: wordgauss train "$DATASET" --out "$MODEL" --workers "$WORKERS" --config /etc/wordgauss/options.toml --wait-seconds 900
  backoffLimit: 3 # a retry gets a new cluster, and goes on from the last checkpoint
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  submitterPodTemplate:
    metadata:
      labels: {wordgauss/step: train, wordgauss/role: driver}
    spec:
      restartPolicy: Never
      serviceAccountName: wordgauss-worker
      securityContext: &pod
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: wordgauss-train
          envFrom: # KubeRay pastes the entry point into a bash script that runs here
            - configMapRef: {name: wordgauss-job}
          securityContext: &container
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        metadata:
          labels: {wordgauss/step: train, wordgauss/role: head}
        spec:
          serviceAccountName: wordgauss-worker
          securityContext: *pod
          containers:
            - name: head
              image: wordgauss-train
              securityContext: *container
              envFrom:
                - configMapRef: {name: wordgauss-job}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: memory, mountPath: /dev/shm}
                - {name: options, mountPath: /etc/wordgauss, readOnly: true}
          volumes:
            - &memory
              name: memory # for Ray's object store and for NCCL
              emptyDir: {medium: Memory, sizeLimit: 6Gi}
            - name: options
              configMap: {name: wordgauss-options}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        rayStartParams: {}
        template:
          metadata:
            labels: {wordgauss/step: train, wordgauss/role: worker}
          spec:
            serviceAccountName: wordgauss-worker
            securityContext: *pod
            containers:
              - name: worker
                image: wordgauss-train
                securityContext: *container
                envFrom: []
                resources:
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
                volumeMounts:
                  - {name: memory, mountPath: /dev/shm}
            volumes: [*memory]

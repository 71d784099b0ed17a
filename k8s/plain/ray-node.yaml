# What Ray's head, its workers and the training Job have in common.
- {op: add, path: /spec/template/spec/serviceAccountName, value: wordgauss-worker}
- {op: add, path: /spec/template/spec/terminationGracePeriodSeconds, value: 10}
- {op: add, path: /spec/template/spec/containers/0/command, value: [/opt/wordgauss/deploy/ray-entrypoint]}
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value: [{configMapRef: {name: wordgauss-job}}]
- op: add
  path: /spec/template/spec/containers/0/env
  value:
    - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    - {name: POD_CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    - {name: RAY_HEAD, value: "wordgauss-ray:6379"}
    - {name: RAY_AUTH_MODE, value: token}
    - name: RAY_AUTH_TOKEN # k8s/run draws a new one for each run
      valueFrom: {secretKeyRef: {name: wordgauss-ray-token, key: token}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: memory, mountPath: /dev/shm}
    - {name: options, mountPath: /etc/wordgauss, readOnly: true}
- op: add
  path: /spec/template/spec/volumes
  value:
    - name: memory # for Ray's object store and for NCCL
      emptyDir: {medium: Memory, sizeLimit: 6Gi}
    - name: options
      configMap: {name: wordgauss-options}

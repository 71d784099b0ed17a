# Every pod sees your ReadWriteMany claim, wordgauss-data, at /data.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: SparkApplication}
    patch: |
      - {op: add, path: /spec/volumes/-, value: {name: data, persistentVolumeClaim: {claimName: wordgauss-data}}}
      - {op: add, path: /spec/driver/volumeMounts/-, value: {name: data, mountPath: /data}}
      - {op: add, path: /spec/executor/volumeMounts/-, value: {name: data, mountPath: /data}}
  - target: {kind: RayJob}
    patch: |
      - op: add
        path: /spec/rayClusterSpec/headGroupSpec/template/spec/volumes/-
        value: {name: data, persistentVolumeClaim: {claimName: wordgauss-data}}
      - op: add
        path: /spec/rayClusterSpec/headGroupSpec/template/spec/containers/0/volumeMounts/-
        value: {name: data, mountPath: /data}
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/volumes/-
        value: {name: data, persistentVolumeClaim: {claimName: wordgauss-data}}
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/volumeMounts/-
        value: {name: data, mountPath: /data}
  - target: {kind: Job|Deployment, name: wordgauss-.*}
    patch: |
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: data, persistentVolumeClaim: {claimName: wordgauss-data}}}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: data, mountPath: /data}}
  - target: {kind: PodTemplate, name: wordgauss-executor}
    patch: |
      - {op: add, path: /template/spec/volumes/-, value: {name: data, persistentVolumeClaim: {claimName: wordgauss-data}}}
      - {op: add, path: /template/spec/containers/0/volumeMounts/-, value: {name: data, mountPath: /data}}

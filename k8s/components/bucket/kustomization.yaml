# Every pod gets the AWS_* variables in your secret, wordgauss-bucket.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: SparkApplication}
    patch: |
      - {op: add, path: /spec/driver/envFrom, value: [{secretRef: {name: wordgauss-bucket}}]}
      - {op: add, path: /spec/executor/envFrom, value: [{secretRef: {name: wordgauss-bucket}}]}
  - target: {kind: RayJob}
    patch: |
      - op: add
        path: /spec/rayClusterSpec/headGroupSpec/template/spec/containers/0/envFrom/-
        value: {secretRef: {name: wordgauss-bucket}}
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/envFrom/-
        value: {secretRef: {name: wordgauss-bucket}}
  - target: {kind: Job|Deployment, name: wordgauss-.*}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/envFrom/-, value: {secretRef: {name: wordgauss-bucket}}}
  - target: {kind: PodTemplate, name: wordgauss-executor}
    patch: |
      - {op: add, path: /template/spec/containers/0/envFrom/-, value: {secretRef: {name: wordgauss-bucket}}}

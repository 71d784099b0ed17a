# The two steps as built-in kinds, for a cluster with no operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../accounts, prepare.yaml, ray.yaml, train.yaml]
components: [../settings]

configMapGenerator:
  - name: wordgauss-spark
    files: [spark.conf]
    options: {disableNameSuffixHash: true}

patches:
  - {path: restricted.yaml, target: {kind: Job|Deployment}}
  - {path: retries.yaml, target: {kind: Job}}
  - {path: ray-node.yaml, target: {labelSelector: wordgauss/ray-node}}

replacements:
  - source: {name: wordgauss-job, fieldPath: data.SPARK_IMAGE}
    targets:
      - select: {kind: Job, name: wordgauss-prepare}
        fieldPaths: [spec.template.spec.containers.0.image]
      - select: {kind: PodTemplate}
        fieldPaths: [template.spec.containers.0.image]
  - source: {name: wordgauss-job, fieldPath: data.CPU_IMAGE}
    targets:
      - select: {labelSelector: wordgauss/ray-node}
        fieldPaths: [spec.template.spec.containers.0.image]
  - source: {name: wordgauss-job, fieldPath: data.WORKERS}
    targets: [{select: {kind: Deployment, name: wordgauss-ray-worker}, fieldPaths: [spec.replicas]}]

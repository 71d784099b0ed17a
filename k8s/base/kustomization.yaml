# The two steps as objects of the Spark operator and of KubeRay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../accounts, prepare.yaml, train.yaml]
components: [../settings]

replacements:
  - source: {name: wordgauss-job, fieldPath: data.CORPUS}
    targets: [{select: {kind: SparkApplication}, fieldPaths: [spec.arguments.0]}]
  - source: {name: wordgauss-job, fieldPath: data.DATASET}
    targets: [{select: {kind: SparkApplication}, fieldPaths: [spec.arguments.2]}]
  - source: {name: wordgauss-job, fieldPath: data.SPARK_IMAGE}
    targets: [{select: {kind: SparkApplication}, fieldPaths: [spec.image]}]
  - source: {name: wordgauss-job, fieldPath: data.WORKERS}
    targets: [{select: {kind: RayJob}, fieldPaths: [spec.rayClusterSpec.workerGroupSpecs.0.replicas]}]
  - source: {name: wordgauss-job, fieldPath: data.CPU_IMAGE}
    targets:
      - select: {kind: RayJob}
        fieldPaths:
          - spec.submitterPodTemplate.spec.containers.0.image
          - spec.rayClusterSpec.headGroupSpec.template.spec.containers.0.image
          - spec.rayClusterSpec.workerGroupSpecs.0.template.spec.containers.0.image

# One GPU for each worker. k8s/run puts GPUS_PER_POD workers in a pod.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: RayJob}
    patch: |
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/resources/limits/nvidia.com~1gpu
        value: 1
      - op: add
        path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      - op: replace
        path: /spec/entrypoint
        value: wordgauss train "$DATASET" --out "$MODEL" --workers "$WORKERS" --config /etc/wordgauss/options.toml --wait-seconds 900 --device cuda
  - target: {kind: Deployment, name: wordgauss-ray-worker}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1}
      - op: add
        path: /spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  - target: {kind: Job, name: wordgauss-train}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --device=cuda}
replacements:
  - source: {name: wordgauss-job, fieldPath: data.CUDA_IMAGE}
    targets:
      - select: {kind: RayJob}
        fieldPaths:
          - spec.rayClusterSpec.headGroupSpec.template.spec.containers.0.image
          - spec.rayClusterSpec.workerGroupSpecs.0.template.spec.containers.0.image
      - select: {labelSelector: wordgauss/ray-node}
        fieldPaths: [spec.template.spec.containers.0.image]

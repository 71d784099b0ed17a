# What the "restricted" security standard asks of a pod.
- op: add
  path: /spec/template/spec/securityContext
  value: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

# The Spark driver starts its executors and cleans up after them. Nothing else may call the API.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wordgauss-driver
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wordgauss-worker
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wordgauss-driver
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, get, list, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [services, persistentvolumeclaims]
    verbs: [list, deletecollection]
  - apiGroups: [""]
    resources: [podtemplates]
    resourceNames: [wordgauss-executor]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wordgauss-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: wordgauss-driver
subjects:
  - kind: ServiceAccount
    name: wordgauss-driver

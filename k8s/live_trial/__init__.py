"""The code of k8s/trial. Like k8s/run, it needs only kubectl and the standard library."""

"""The code of k8s/run. It needs only kubectl and the standard library of Python 3.9 or later."""

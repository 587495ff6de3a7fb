apiVersion: v1
kind: Namespace
metadata:
  name: picket
  labels:
    # For the sensors, which use the host's network and folders. The other pods meet `restricted`.
    pod-security.kubernetes.io/enforce: privileged

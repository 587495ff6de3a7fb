# Its keys `sensor` and `worker` are added once the admin has made the tokens, and applying this again keeps
# them. A pod sees only the token of its own role, and waits for it.
apiVersion: v1
kind: Secret
metadata:
  name: picket-tokens
type: Opaque

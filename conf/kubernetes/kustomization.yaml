# A base for an overlay, which sets the image, the ConfigMap's values and picket.yaml. See docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: picket

labels:
  - pairs:
      app.kubernetes.io/name: picket
    includeSelectors: true

resources:
  - namespace.yaml
  - tokens.yaml
  - admin.yaml
  - workers.yaml
  - sensors.yaml

configMapGenerator:
  - name: picket-site
    literals:
      - ETCD=http://etcd.picket.svc:2379
      - INTERFACE=eth0
  - name: picket-settings
    files:
      - picket.yaml

images:
  - name: picket
    newName: localhost/picket
    newTag: 0.3.0

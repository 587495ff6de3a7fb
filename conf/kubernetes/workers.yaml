# The nodes that match the sensors' traffic, each on a GPU. A volume keeps each one's key.
apiVersion: v1
kind: Service
metadata:
  name: picket-worker
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a node is ready only once it has rules
  selector:
    app.kubernetes.io/component: worker
  ports:
    - {name: cluster, port: 7400}
    - {name: http, port: 9400}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: picket-worker
spec:
  serviceName: picket-worker
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 7400
        runAsGroup: 7400
        fsGroup: 7400
        fsGroupChangePolicy: OnRootMismatch # or each mount would open the key to the group
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: picket
          image: picket
          command: [picket]
          args:
            - --state=$(PICKET_STATE)
            - --name=$(NAME)
            - --etcd=$(ETCD)
            - --listen=[$(POD_IP)]:7400 # the brackets suit IPv4 and IPv6
            - --http=[$(POD_IP)]:9400
            - --set=cluster.zone=$(ZONE)
            - -c
            - /etc/picket/picket.yaml
            - --token-file=/run/picket-token/token
          envFrom:
            - configMapRef: {name: picket-site}
          env:
            - name: PICKET_STATE
              value: /var/lib/picket/state
            - name: NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: ZONE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
          ports:
            - {name: cluster, containerPort: 7400}
            - {name: http, containerPort: 9400}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [picketctl, drain]}
          resources:
            requests: {cpu: 4, memory: 4Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/picket}
            - {name: settings, mountPath: /etc/picket, readOnly: true}
            - {name: token, mountPath: /run/picket-token, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: picket-settings}
        - name: token
          secret:
            secretName: picket-tokens
            items: [{key: worker, path: token}]
            defaultMode: 0440
            optional: true
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}

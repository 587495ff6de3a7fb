# The node that founds the cluster, gives out tokens and pushes rules. Tokens name it by its lasting DNS name.
apiVersion: v1
kind: Service
metadata:
  name: picket-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a node is ready only once it has rules
  selector:
    app.kubernetes.io/component: admin
  ports:
    - {name: cluster, port: 7400}
    - {name: http, port: 9400}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: picket-admin
spec:
  serviceName: picket-admin
  replicas: 1
  podManagementPolicy: Parallel # or no change would reach the pod until it is ready, which needs rules
  selector:
    matchLabels:
      app.kubernetes.io/component: admin
  template:
    metadata:
      labels:
        app.kubernetes.io/component: admin
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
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
            - --advertise=$(NAME).picket-admin.$(NAMESPACE).svc:7400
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
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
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
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/picket}
            - {name: settings, mountPath: /etc/picket, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: picket-settings}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}

# A sensor on each host. Its key and its eve.json stay on that host.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: picket-sensor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: sensor
  template:
    metadata:
      labels:
        app.kubernetes.io/component: sensor
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists # or hosts with a taint, such as those with GPUs, would go unwatched
      securityContext:
        runAsUser: 0 # Kubernetes passes a capability to no other user. It keeps only NET_RAW
        runAsGroup: 0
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
            - -i
            - $(INTERFACE)
            - -l
            - /var/log/picket
          envFrom:
            - configMapRef: {name: picket-site}
          env:
            - name: PICKET_STATE
              value: /var/lib/picket/state
            - name: NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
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
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [NET_RAW]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/picket}
            - {name: settings, mountPath: /etc/picket, readOnly: true}
            - {name: token, mountPath: /run/picket-token, readOnly: true}
            - {name: logs, mountPath: /var/log/picket}
      volumes:
        - name: settings
          configMap: {name: picket-settings}
        - name: token
          secret:
            secretName: picket-tokens
            items: [{key: sensor, path: token}]
            defaultMode: 0440
            optional: true
        - name: state
          hostPath: {path: /var/lib/picket-sensor, type: DirectoryOrCreate}
        - name: logs
          hostPath: {path: /var/log/picket-sensor, type: DirectoryOrCreate}

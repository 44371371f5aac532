# Set the image and the ConfigMap, then:
#   kubectl create secret generic streamnb-kafka --from-file=client.properties
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: streamnb
data:
  STREAMNB_GROUP: support
  STREAMNB_INPUT: messages
  STREAMNB_LABELS: labels
  STREAMNB_OUTPUT: predictions
  STREAMNB_F: /etc/streamnb/client.properties
  STREAMNB_METRICS: 0.0.0.0:9464
  STREAMNB_LOG_FORMAT: json
---
# Workers keep nothing on disk, so they need no StatefulSet and no volume claim.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamnb
spec:
  replicas: 2  # more than the input has partitions would stand idle
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamnb}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      terminationGracePeriodSeconds: 15  # a worker ends within 10
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would set STREAMNB_* variables
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: streamnb:0.1.0
          args: [run]
          workingDir: /etc/streamnb  # so that client.properties can name a truststore beside it
          envFrom:
            - configMapRef: {name: streamnb}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kafka, mountPath: /etc/streamnb, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: kafka
          secret: {secretName: streamnb-kafka, defaultMode: 288}  # 0440
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamnb
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb}
---
# Headless: its name resolves to every worker, for Prometheus to find them all.
apiVersion: v1
kind: Service
metadata:
  name: streamnb
  labels: {app.kubernetes.io/name: streamnb}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: streamnb}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}

# Two workers of one mirror. Set the image and the config, and put the clusters' logins in a secret:
#   kubectl create secret generic kferry --from-file=eu.properties --from-file=us.properties
apiVersion: v1
kind: ConfigMap
metadata:
  name: kferry
data:
  kferry.yaml: |
    clusters:
      eu: { bootstrap: "kafka.eu.example:9093", region: eu, properties: /etc/kferry/secrets/eu.properties }
      us: { bootstrap: "kafka.us.example:9093", region: us, properties: /etc/kferry/secrets/us.properties }
    mirrors:
      standby: { from: eu, to: us, topics: [payments], groups: ['billing.*'] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kferry
spec:
  # Workers share the partitions and fence each other, so old and new may overlap.
  replicas: 2
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  minReadySeconds: 15
  selector:
    matchLabels: { app.kubernetes.io/name: kferry }
  template:
    metadata:
      labels: { app.kubernetes.io/name: kferry }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      automountServiceAccountToken: false
      # They would set variables named KFERRY_*, which kferry reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: kferry }
      containers:
        - name: kferry
          image: registry.example/kferry:0.1.0
          args: [mirror, --config, /etc/kferry/config/kferry.yaml, --region, us, --listen, "0.0.0.0:9464"]
          ports:
            - { name: http, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/kferry/config, readOnly: true }
            - { name: secrets, mountPath: /etc/kferry/secrets, readOnly: true }
      volumes:
        - { name: config, configMap: { name: kferry } }
        - { name: secrets, secret: { secretName: kferry } }
---
apiVersion: v1
kind: Service
metadata:
  name: kferry
  labels: { app.kubernetes.io/name: kferry }
spec:
  # Headless, so that Prometheus finds each worker.
  clusterIP: None
  selector: { app.kubernetes.io/name: kferry }
  ports:
    - { name: http, port: 9464, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kferry
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: kferry }

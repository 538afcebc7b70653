image:
  # Required. No image is published, so build the Dockerfile and push it to a registry of your own.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of existing Secrets.
  pullSecrets: []

# Required. The address that people use, such as https://kb.example.edu. Its host is also that of the Ingress.
publicUrl: ""

# Required. The name of a Secret with QUADRANGLE_SECRET_KEY. Each of its keys becomes an environment variable.
existingSecret: ""

# Where the postgresql:// URL is. Default: in existingSecret.
database:
  existingSecret: ""
  key: QUADRANGLE_DATABASE_URL

# Without a Qdrant server, no embedding model is loaded and search is by keyword.
qdrantUrl: ""

# Any other setting that is no secret, as a string.
settings:
  QUADRANGLE_LOG_FORMAT: json

api:
  # Ignored with autoscaling.
  replicas: 2
  # A process uses about one core at most, so it needs no limit on CPU.
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 2Gi}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 6
    # Of the CPU that a pod requests.
    cpuPercent: 120
  disruptionBudget:
    enabled: true
    maxUnavailable: 1

worker:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 2Gi}

migration:
  deadlineSeconds: 1800
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

# The repositories, which every pod shares. The volume must be ReadWriteMany, and flock must work on it across nodes.
persistence:
  existingClaim: ""
  # Default: the cluster's.
  storageClass: ""
  size: 20Gi
  # A ReadWriteMany claim of yours for the revocation log, so that the log outlives this volume. Default: this volume.
  revocationClaim: ""

ingress:
  enabled: false
  className: ""
  # Let the controller take request bodies of 100 MiB, the limit of a push.
  annotations: {}
  # The Secret with the certificate. Leave it empty if the controller has its own, or TLS ends before it.
  tlsSecret: ""

networkPolicy:
  enabled: true
  # The peers that may reach the API, and those that may read metrics. An empty list admits nobody.
  apiFrom: []
  metricsFrom: []
  # What the pods may reach besides DNS. Default: PostgreSQL, Qdrant and HTTPS, on any host.
  egress:
    - ports: [{port: 5432}, {port: 6333}, {port: 443}]

monitoring:
  # These two need the Prometheus Operator.
  podMonitor: false
  rules: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # For all three, to match what your Prometheus selects.
  labels: {}

# For every pod, the migration's too. What these name must exist before the chart is installed.
pod:
  annotations: {}
  labels: {}
  serviceAccountName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  volumes: []
  volumeMounts: []
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}

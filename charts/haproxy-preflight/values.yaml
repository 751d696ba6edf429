# A value that is empty here leaves the setting as it is in manifests/.

image:
  repository: haproxy-preflight
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:..., instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads; every replica answers the webhook.
replicas: 2
# The port on which the API server calls the Pods. A private GKE cluster lets 10250 through.
webhookPort: 9443
# text or json.
logFormat: text
# More flags of `haproxy-preflight run`, such as --max-jobs=40.
extraArgs: []
extraEnv: []

resources: {}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

crds:
  # Upgraded with the release, and kept when it is uninstalled.
  install: true

standbyJobs:
  # For the verdict at apply: lets the controller keep Jobs started ahead, and exec in their Pods.
  enabled: false

certManager:
  # Take the webhook's certificate from cert-manager. Otherwise the controller makes its own.
  enabled: false
  # Default: a self-signed Issuer.
  issuerRef: {}

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: true
  # Peers, as in a NetworkPolicy's `from`. Default: everybody.
  webhookFrom: []
  metricsFrom: []
  # Rules that reach the API server. Default: TCP and DNS to everywhere.
  egress: []

# These two need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# Checks the config of a workload that someone else writes, such as a Helm chart.
apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigGate
metadata:
  name: edge
spec:
  mode: Guard
  source:
    workload: {kind: Deployment, name: lb}

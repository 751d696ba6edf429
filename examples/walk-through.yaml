# The config and the gate of docs/walk-through.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  haproxy.cfg: |
    defaults
      mode http
      timeout connect 5s
      timeout client 30s
      timeout server 30s
    frontend web
      bind :8080
      http-request return status 200 content-type text/plain string first
---
apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigGate
metadata:
  name: shop
spec:
  mode: Direct
  source:
    files:
      - {name: haproxy.cfg, configMap: {name: shop}}
  check:
    image: haproxy:3.0

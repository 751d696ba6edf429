apiVersion: proxy.haproxy.com/v1alpha1
kind: Instance
metadata: {name: edge}
spec:
  image: haproxy:3.0
  replicas: 1
  network: {}
  configuration:
    global: {}
    defaults: {mode: http, timeouts: {connect: 5s, client: 30s, server: 30s}}
    selector: {matchLabels: {proxy: edge}}
---
apiVersion: config.haproxy.com/v1alpha1
kind: Frontend
metadata: {name: web, labels: {proxy: edge}}
spec:
  binds: [{name: web, port: 8080}]
  acl: [{name: office, criterion: src, values: [10.20.0.0/16]}]
  httpRequest:
    deny: [{enabled: true, conditionType: if, condition: "{ path_beg /internal } !office"}]
  defaultBackend: {name: blog}
  backendSwitching:
    - {conditionType: if, condition: "{ path_beg /search } office", backend: {name: search}}
    - backend: {regexMapping: {name: hosts, parameter: req.hdr(host), selector: {matchLabels: {proxy: edge}}}}
---
apiVersion: config.haproxy.com/v1alpha1
kind: Backend
metadata: {name: pay, labels: {proxy: edge}}
spec:
  hostRegex: '^pay\.example\.com$'
  servers: [{name: one, address: 192.0.2.1, port: 80}]
  httpRequest:
    deny: [{enabled: true, conditionType: if, condition: "{ path_beg /refund } !{ src 10.20.0.0/16 }"}]
---
apiVersion: config.haproxy.com/v1alpha1
kind: Backend
metadata: {name: search, labels: {proxy: edge}}
spec:
  hostRegex: '^(search|find)\.example\.com$'
  servers: [{name: one, address: 192.0.2.2, port: 80}]
  httpRequest:
    deny: [{enabled: true, conditionType: if, condition: "METH_POST { path_beg /index }"}]
---
apiVersion: config.haproxy.com/v1alpha1
kind: Backend
metadata: {name: blog, labels: {proxy: edge}}
spec:
  hostRegex: '^blog\.example\.com$'
  servers: [{name: one, address: 192.0.2.3, port: 80}]
  httpRequest:
    deny: [{enabled: true, conditionType: if, condition: "{ path /admin }"}]

# The cluster of tests/offline/released. Between them, these objects fill every key of the output.
apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigGate
metadata: {name: live, namespace: shop, uid: gate-1, generation: 1, resourceVersion: "1"}
spec:
  mode: Direct
  source:
    files: [{name: haproxy.cfg, inline: "global\n"}]
status:
  observedGeneration: 1
  appliedDigest: sha256:1
  attemptedDigest: sha256:1
  conditions:
    - {type: Ready, status: "True", reason: Promoted, message: a, observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}
  history:
    - {validation: asked, digest: "sha256:1", verdict: Valid, reason: Valid, time: "2026-01-01T00:00:00Z"}
---
apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigGate
metadata: {name: refused, namespace: shop, uid: gate-2, generation: 1, resourceVersion: "1"}
spec:
  mode: Direct
  source:
    files: [{name: haproxy.cfg, configMap: {name: broken}}]
  check: {image: "haproxy:1.8"}
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "False", reason: InvalidConfig, message: a, lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Stalled, status: "True", reason: InvalidConfig, message: a, lastTransitionTime: "2026-01-01T00:00:00Z"}
  findings:
    - {severity: Error, message: a, file: a.pem, line: 1, section: frontend web, culprit: {kind: Secret, name: a, namespace: b, key: c}}
---
apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigGate
metadata: {name: suspended, namespace: shop, uid: gate-3, generation: 1, resourceVersion: "1"}
spec:
  mode: Direct
  suspend: true
  source:
    files: [{name: haproxy.cfg, inline: "global\n"}]
status:
  observedGeneration: 1
  conditions:
    - {type: Ready, status: "False", reason: Suspended, message: a, lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigValidation
metadata: {name: asked, namespace: shop, uid: validation-1, generation: 1, resourceVersion: "1"}
spec:
  source: {instance: {name: edge}}
  check: {image: "haproxy:3.0"}
status:
  observedGeneration: 1
  verdict: Invalid
  image: haproxy:3.0
  conditions:
    - {type: Ready, status: "False", reason: InvalidConfig, message: a, lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Complete, status: "True", reason: InvalidConfig, message: a, lastTransitionTime: "2026-01-01T00:00:00Z"}
  findings:
    - {severity: Error, message: a, culprit: {kind: Instance, name: edge}}
    - {severity: Warning, message: a, file: a.pem, line: 1, section: frontend web, culprit: {kind: Secret, name: a, namespace: b, key: c}}
---
apiVersion: proxy.haproxy.com/v1alpha1
kind: Instance
metadata: {name: edge, namespace: shop, uid: instance-1, generation: 1, resourceVersion: "1"}
spec: {misspelt: true}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: broken, namespace: shop, uid: map-1, resourceVersion: "1"}
data:
  haproxy.cfg: |
    frontend web
      bind :8080
      misspelt
---
apiVersion: v1
kind: Secret
metadata: {name: suspended-haproxy-config, namespace: shop, uid: secret-1, resourceVersion: "1"}
data:
  # frontend web, with `bind :443 ssl crt site.pem`
  haproxy.cfg: ZnJvbnRlbmQgd2ViCiAgYmluZCA6NDQzIHNzbCBjcnQgc2l0ZS5wZW0K
  # The server puts a fresh certificate here.
  site.pem: CERTIFICATE0

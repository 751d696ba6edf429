# A Flux Kustomization that is Ready only once its proxies' changes are live. It needs Flux 2.5.
# Flux compares `status.observedGeneration` itself, where a kind has one. A ConfigValidation follows
# kstatus, and needs no expression.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: proxies
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./proxies
  interval: 10m
  prune: true
  wait: true
  timeout: 5m
  healthCheckExprs:
    # kstatus alone would not wait for the pods of a gate with `rollout`, nor notice `Degraded`.
    - apiVersion: haproxy-preflight.dev/v1alpha1
      kind: ConfigGate
      failed: >-
        has(status.conditions) &&
        status.conditions.exists(it, it.type in ['Stalled', 'Degraded'] && it.status == 'True')
      current: >-
        has(status.conditions) &&
        status.conditions.exists(it, it.type == 'Ready' && it.status == 'True') &&
        !status.conditions.exists(it, it.type == 'Serving' && it.status != 'True')
    # An Instance has no observedGeneration, so its gate says which generation the phase speaks of.
    - apiVersion: proxy.haproxy.com/v1alpha1
      kind: Instance
      inProgress: >-
        (has(metadata.annotations) && 'haproxy-preflight.dev/settled-generation' in metadata.annotations &&
        metadata.annotations['haproxy-preflight.dev/settled-generation'] != string(metadata.generation)) ||
        (status.phase == 'Error' && has(status.error) && status.error.matches(
        'denied the request: (the change is being checked|the change could not be checked|held: the ConfigGate (waits|is suspended))'))
      failed: status.phase == 'Error'
      current: status.phase == 'Running'
    - apiVersion: config.haproxy.com/v1alpha1
      kind: Frontend
      failed: status.phase == 'Error'
      current: status.phase == 'Active'
    - apiVersion: config.haproxy.com/v1alpha1
      kind: Backend
      failed: status.phase == 'Error'
      current: status.phase == 'Active'
    - apiVersion: config.haproxy.com/v1alpha1
      kind: Listen
      failed: status.phase == 'Error'
      current: status.phase == 'Active'
    - apiVersion: config.haproxy.com/v1alpha1
      kind: Resolver
      failed: status.phase == 'Error'
      current: status.phase == 'Active'

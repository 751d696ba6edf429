apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: haproxy-preflight
labels:
  - pairs:
      app.kubernetes.io/name: haproxy-preflight
resources:
  - crds.yaml
  - namespace.yaml
  - rbac.yaml
  - user-roles.yaml
  - deployment.yaml
  - service.yaml
  - network-policy.yaml
  - webhook.yaml
# For the verdict at apply. docs/security.md says what its rights allow.
# components: [standby]

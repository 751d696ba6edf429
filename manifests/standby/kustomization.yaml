# Lets the controller keep standby Jobs, and exec in their Pods.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
patches:
  - target: {kind: Deployment, name: haproxy-preflight}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: PREFLIGHT_STANDBY_JOBS, value: "true"}

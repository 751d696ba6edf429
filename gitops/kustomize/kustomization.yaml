# A component. With it, a gate follows the names that kustomize gives to ConfigMaps, Secrets and workloads.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - name-references.yaml

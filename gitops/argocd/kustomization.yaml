# Adds the health checks to Argo CD's ConfigMap. List this folder under `components` in the
# kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    options: {disableNameSuffixHash: true}
    files:
      - resource.customizations.health.haproxy-preflight.dev_ConfigGate=gate.lua
      - resource.customizations.health.haproxy-preflight.dev_ConfigValidation=validation.lua
      - resource.customizations.health.proxy.haproxy.com_Instance=instance.lua
      - resource.customizations.health.config.haproxy.com_Frontend=section.lua
      - resource.customizations.health.config.haproxy.com_Backend=section.lua
      - resource.customizations.health.config.haproxy.com_Listen=section.lua
      - resource.customizations.health.config.haproxy.com_Resolver=section.lua
    literals:
      # For string.find and string.format.
      - resource.customizations.useOpenLibs.proxy.haproxy.com_Instance=true

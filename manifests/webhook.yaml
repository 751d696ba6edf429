# The first two webhooks fail closed, so the API server itself picks the few writes that reach them.
# The last two fail open. The controller adds each one's caBundle and its path, which holds a secret.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: haproxy-preflight
webhooks:
  - name: secrets.haproxy-preflight.dev
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - {key: haproxy-preflight.dev/mode, operator: In, values: [enforce]}
        - {key: haproxy-preflight.dev/bypass, operator: DoesNotExist}
    matchConditions:
      - name: owned-by-an-instance
        expression: >-
          [object, oldObject].exists(it, it != null &&
          it.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind == 'Instance' && owner.apiVersion.startsWith('proxy.haproxy.com/') &&
          it.metadata.?name.orValue('') == owner.name + '-haproxy-config'))
      - name: data-changes
        expression: oldObject == null || object.?data != oldObject.?data
    clientConfig:
      service: {name: haproxy-preflight, namespace: haproxy-preflight, port: 443}
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    sideEffects: NoneOnDryRun
    timeoutSeconds: 15

  - name: statefulsets.haproxy-preflight.dev
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [statefulsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - {key: haproxy-preflight.dev/mode, operator: In, values: [enforce]}
        - {key: haproxy-preflight.dev/bypass, operator: DoesNotExist}
    matchConditions:
      - name: owned-by-an-instance
        expression: >-
          [object, oldObject].exists(it, it != null &&
          it.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind == 'Instance' && owner.apiVersion.startsWith('proxy.haproxy.com/') &&
          it.metadata.?name.orValue('') == owner.name + '-haproxy'))
      - name: image-or-env-changes
        expression: >-
          oldObject == null ||
          object.spec.template.spec.containers.filter(c, c.name == 'haproxy').map(c, [c.?image, c.?env]) !=
          oldObject.spec.template.spec.containers.filter(c, c.name == 'haproxy').map(c, [c.?image, c.?env])
    clientConfig:
      service: {name: haproxy-preflight, namespace: haproxy-preflight, port: 443}
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    sideEffects: NoneOnDryRun
    timeoutSeconds: 15

  - name: warn-on-apply.haproxy-preflight.dev
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps, secrets]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [proxy.haproxy.com, config.haproxy.com]
        apiVersions: [v1alpha1]
        resources: [instances, frontends, backends, listens, resolvers]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - {key: haproxy-preflight.dev/on-apply, operator: In, values: [warn]}
        - {key: haproxy-preflight.dev/bypass, operator: DoesNotExist}
    objectSelector:
      matchExpressions:
        - {key: haproxy-preflight.dev/check-id, operator: DoesNotExist}
        - {key: haproxy-preflight.dev/revision-of, operator: DoesNotExist}
    clientConfig:
      service: {name: haproxy-preflight, namespace: haproxy-preflight, port: 443}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 15

  - name: refuse-on-apply.haproxy-preflight.dev
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps, secrets]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [proxy.haproxy.com, config.haproxy.com]
        apiVersions: [v1alpha1]
        resources: [instances, frontends, backends, listens, resolvers]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - {key: haproxy-preflight.dev/on-apply, operator: In, values: [refuse]}
        - {key: haproxy-preflight.dev/bypass, operator: DoesNotExist}
    objectSelector:
      matchExpressions:
        - {key: haproxy-preflight.dev/check-id, operator: DoesNotExist}
        - {key: haproxy-preflight.dev/revision-of, operator: DoesNotExist}
    clientConfig:
      service: {name: haproxy-preflight, namespace: haproxy-preflight, port: 443}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    timeoutSeconds: 15

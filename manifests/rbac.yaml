apiVersion: v1
kind: ServiceAccount
metadata:
  name: haproxy-preflight
  namespace: haproxy-preflight
---
# What the controller does in each namespace that it serves. examples/one-namespace makes it a Role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haproxy-preflight
rules:
  # It makes a gate for each Instance in a labelled namespace, and a validation for each attempt.
  - apiGroups: [haproxy-preflight.dev]
    resources: [configgates, configvalidations]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [haproxy-preflight.dev]
    resources: [configgates/status, configvalidations/status]
    verbs: [patch, update]

  # The operator's resources are inputs, and show a refusal in their status.
  # An annotation on an Instance wakes the operator.
  - apiGroups: [proxy.haproxy.com]
    resources: [instances]
    verbs: [get, list, watch, patch]
  - apiGroups: [proxy.haproxy.com]
    resources: [instances/status]
    verbs: [patch]
  - apiGroups: [config.haproxy.com]
    resources: [frontends, backends, listens, resolvers]
    verbs: [get, list, watch]
  - apiGroups: [config.haproxy.com]
    resources: [frontends/status, backends/status, listens/status, resolvers/status]
    verbs: [patch]

  # Secrets are inputs, the staged bytes of a check, revisions, and the runtime Secret.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  # A config that names a Service is checked again when that Service is deleted.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # A gate's dependsOn may name a Certificate.
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get]

  # A check is a Job that mirrors a workload. Its Pod, log and Events give the verdict.
  # For a gate with rollout, an annotation on the pod template restarts the workload.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  # An annotation on a Job makes it try its Pod again when a quota has room.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # An annotation on a serving pod makes the kubelet refresh its Secret volume at once.
  # A check's Pod is deleted only when someone has orphaned it, and a serving pod only
  # when it is stuck in a StatefulSet that a gate rolls out.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]

  # It reports on gates, and on the resources at fault.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
# What the webhook needs: the labels of namespaces, and a place to publish its CA and path.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haproxy-preflight-cluster
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [haproxy-preflight]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: haproxy-preflight-leader-election
  namespace: haproxy-preflight
rules:
  # A replica that does not lead watches the Lease, so that it takes over at once.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: haproxy-preflight
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: haproxy-preflight
subjects:
  - kind: ServiceAccount
    name: haproxy-preflight
    namespace: haproxy-preflight
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: haproxy-preflight-cluster
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: haproxy-preflight-cluster
subjects:
  - kind: ServiceAccount
    name: haproxy-preflight
    namespace: haproxy-preflight
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: haproxy-preflight-leader-election
  namespace: haproxy-preflight
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: haproxy-preflight-leader-election
subjects:
  - kind: ServiceAccount
    name: haproxy-preflight
    namespace: haproxy-preflight

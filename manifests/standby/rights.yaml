apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: haproxy-preflight-standby
  labels: {app.kubernetes.io/name: haproxy-preflight}
rules:
  # An exec over a WebSocket starts with a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: haproxy-preflight-standby
  labels: {app.kubernetes.io/name: haproxy-preflight}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: haproxy-preflight-standby
subjects:
  - kind: ServiceAccount
    name: haproxy-preflight
    namespace: haproxy-preflight
---
# RBAC can't limit a right to the Pods whose names have a prefix, so this policy does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: haproxy-preflight-standby
  labels: {app.kubernetes.io/name: haproxy-preflight}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/exec]
        operations: [CONNECT]
  matchConditions:
    - name: by-the-controller
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:haproxy-preflight$')
  validations:
    - expression: request.name.startsWith('haproxy-standby-')
      message: haproxy-preflight may exec only in its standby Pods
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: haproxy-preflight-standby
  labels: {app.kubernetes.io/name: haproxy-preflight}
spec:
  policyName: haproxy-preflight-standby
  validationActions: [Deny]

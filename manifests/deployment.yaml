apiVersion: apps/v1
kind: Deployment
metadata:
  name: haproxy-preflight
  namespace: haproxy-preflight
spec:
  # One replica leads; every replica answers the webhook.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: haproxy-preflight
  template:
    metadata:
      labels:
        app.kubernetes.io/name: haproxy-preflight
    spec:
      serviceAccountName: haproxy-preflight
      nodeSelector:
        kubernetes.io/os: linux
      # The image's user is numeric, so OpenShift remains free to choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: haproxy-preflight
      containers:
        - name: controller
          image: haproxy-preflight:0.2.0
          imagePullPolicy: IfNotPresent
          args: [run]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            # These take IPv6 and IPv4. A flag in `args` overrides them.
            - name: PREFLIGHT_HTTP_ADDRESS
              value: "[::]:8080"
            - name: PREFLIGHT_WEBHOOK_ADDRESS
              value: "[::]:9443"
          ports:
            - name: metrics
              containerPort: 8080
            - name: webhook
              containerPort: 9443
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
# The webhook fails closed, so a drain must leave one replica to answer it.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: haproxy-preflight
  namespace: haproxy-preflight
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: haproxy-preflight

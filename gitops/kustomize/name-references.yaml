nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/source/files/configMap/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/env/valueFrom/configMapKeyRef/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/pod/volumes/configMap/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/pod/volumes/projected/sources/configMap/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/source/files/configMap/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/env/valueFrom/configMapKeyRef/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/pod/volumes/configMap/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/pod/volumes/projected/sources/configMap/name}
  - kind: Secret
    fieldSpecs:
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/source/files/secret/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/env/valueFrom/secretKeyRef/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/pod/volumes/secret/secretName}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/pod/volumes/projected/sources/secret/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/pod/imagePullSecrets/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/source/files/secret/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/env/valueFrom/secretKeyRef/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/pod/volumes/secret/secretName}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/pod/volumes/projected/sources/secret/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/pod/imagePullSecrets/name}
  - kind: Deployment
    fieldSpecs:
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/source/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/source/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/workload/name}
  - kind: StatefulSet
    fieldSpecs:
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/source/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/source/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/workload/name}
  - kind: DaemonSet
    fieldSpecs:
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/source/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/check/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/source/workload/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/check/workload/name}
  - kind: Instance
    fieldSpecs:
      - {group: haproxy-preflight.dev, kind: ConfigGate, path: spec/source/instance/name}
      - {group: haproxy-preflight.dev, kind: ConfigValidation, path: spec/source/instance/name}

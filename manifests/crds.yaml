---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configgates.haproxy-preflight.dev
spec:
  group: haproxy-preflight.dev
  names:
    categories:
    - preflight
    kind: ConfigGate
    plural: configgates
    shortNames:
    - cg
    - gate
    singular: configgate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .status.appliedDigest
      name: Applied
      priority: 1
      type: string
    - jsonPath: .status.attemptedDigest
      name: Attempted
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "Keeps one runtime Secret good: it takes only bytes that the target HAProxy image has accepted."
        properties:
          spec:
            properties:
              bypass:
                description: Lets one candidate through, whatever its verdict.
                nullable: true
                properties:
                  digest:
                    description: The candidate, as `status.attemptedDigest` shows it.
                    minLength: 1
                    type: string
                  reason:
                    description: Why. It is recorded in an Event.
                    maxLength: 512
                    minLength: 1
                    type: string
                  until:
                    description: When the bypass ends.
                    format: date-time
                    type: string
                required:
                - digest
                - reason
                - until
                type: object
              check:
                description: How the config is checked.
                properties:
                  args:
                    description: "More flags for HAProxy: `-dW`, `-dD`, `-W`, and `-L` followed by a peer's name."
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-validations:
                    - message: "only -dW, -dD, -W and -L NAME are allowed: other flags can fake a pass"
                      rule: self.all(arg, arg in ['-dW', '-dD', '-dr', '-W', '-L'] || !arg.startsWith('-'))
                  configFiles:
                    description: "Each file or folder that HAProxy gets with `-f`, in order. A relative path starts in `mountPath`. Default: haproxy.cfg."
                    items:
                      maxLength: 4096
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                  env:
                    description: Variables for HAProxy, over those of the workload or Instance.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            fileKeyRef:
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: "The image whose HAProxy decides. Default: the workload's or the Instance's, else haproxy:latest."
                    minLength: 1
                    nullable: true
                    type: string
                  lints:
                    additionalProperties:
                      enum:
                      - Error
                      - Warning
                      - "Off"
                      type: string
                    description: "The level of a lint, by its code: Error, Warning or Off."
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: "each key must be the code of a lint: key-mismatch, invalid-renewal, renewal-drops-name, certificate-expired, certificate-not-yet-valid, certificate-expiring, older-certificate-wins, missing-intermediate, bad-chain-signature, revocation-list-expired, duplicate-bind, unknown-backend, shadowed-rule, acl-never-matches, dead-list-entry, path-rewritten, sni-without-wait, spoe-never-sent, short-service-name, init-addr-without-resolvers, unknown-service, empty-variable, unquoted-variable, comment-cuts-value, timeout-without-unit, size-suffix-ignored, unknown-directive, render-warning"
                      rule: >-
                        self.all(code, code in ["key-mismatch", "invalid-renewal",
                        "renewal-drops-name", "certificate-expired", "certificate-not-yet-valid", "certificate-expiring",
                        "older-certificate-wins", "missing-intermediate", "bad-chain-signature",
                        "revocation-list-expired", "duplicate-bind", "unknown-backend", "shadowed-rule",
                        "acl-never-matches", "dead-list-entry", "path-rewritten", "sni-without-wait",
                        "spoe-never-sent", "short-service-name", "init-addr-without-resolvers", "unknown-service",
                        "empty-variable", "unquoted-variable", "comment-cuts-value", "timeout-without-unit",
                        "size-suffix-ignored", "unknown-directive", "render-warning"])
                  mountPath:
                    description: "The folder in which the pods have the files. Default: /usr/local/etc/haproxy."
                    maxLength: 4096
                    nullable: true
                    pattern: ^(/.*)?$
                    type: string
                  pod:
                    description: Settings of the check Pod, over those of the workload or Instance.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: More annotations.
                        type: object
                      containerSecurityContext:
                        description: >-
                          The container's security context, over a default that passes the `restricted`
                          level.
                        nullable: true
                        properties:
                          allowPrivilegeEscalation:
                            type: boolean
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          capabilities:
                            properties:
                              add:
                                items:
                                  type: string
                                type: array
                              drop:
                                items:
                                  type: string
                                type: array
                            type: object
                          privileged:
                            type: boolean
                          procMount:
                            type: string
                          readOnlyRootFilesystem:
                            type: boolean
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      dnsConfig:
                        description: As in a Pod.
                        nullable: true
                        properties:
                          nameservers:
                            items:
                              type: string
                            type: array
                          options:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          searches:
                            items:
                              type: string
                            type: array
                        type: object
                      dnsPolicy:
                        description: As in a Pod.
                        nullable: true
                        type: string
                      hostAliases:
                        description: As in a Pod.
                        items:
                          properties:
                            hostnames:
                              items:
                                type: string
                              type: array
                            ip:
                              type: string
                          required:
                          - ip
                          type: object
                        nullable: true
                        type: array
                      hostname:
                        description: The host name, which HAProxy takes as the local peer's name.
                        nullable: true
                        type: string
                      imagePullPolicy:
                        description: "Default: the workload's or the Instance's, else IfNotPresent."
                        nullable: true
                        pattern: ^(Always|IfNotPresent|Never)$
                        type: string
                      imagePullSecrets:
                        description: As in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        nullable: true
                        type: array
                      imageUser:
                        description: Unless `securityContext` names a user, run as the image's own and not as 99.
                        type: boolean
                      labels:
                        additionalProperties:
                          type: string
                        description: More labels. Give none that a Service or PodDisruptionBudget selects.
                        type: object
                      nodeAffinity:
                        description: As under a Pod's `affinity`.
                        nullable: true
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: As in a Pod.
                        nullable: true
                        type: object
                      priorityClassName:
                        description: As in a Pod.
                        nullable: true
                        type: string
                      resources:
                        description: "Default: requests of 10m and 32Mi, limits of 1 CPU and 512Mi."
                        nullable: true
                        properties:
                          claims:
                            items:
                              properties:
                                name:
                                  type: string
                                request:
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      runtimeClassName:
                        description: As in a Pod.
                        nullable: true
                        type: string
                      securityContext:
                        description: The Pod's security context, over a default that passes the `restricted` level.
                        nullable: true
                        properties:
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          fsGroup:
                            format: int64
                            type: integer
                          fsGroupChangePolicy:
                            type: string
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxChangePolicy:
                            type: string
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          supplementalGroups:
                            items:
                              format: int64
                              type: integer
                            type: array
                          supplementalGroupsPolicy:
                            type: string
                          sysctls:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      serviceAccountName:
                        description: As in a Pod. Its token is never mounted.
                        nullable: true
                        type: string
                      tolerations:
                        description: As in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        nullable: true
                        type: array
                      volumeMounts:
                        description: Where the check container mounts those volumes.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        type: array
                      volumes:
                        description: >-
                          More volumes. The content of their Secrets and ConfigMaps is watched, and part
                          of the digest.
                        items:
                          properties:
                            awsElasticBlockStore:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              properties:
                                cachingMode:
                                  type: string
                                diskName:
                                  type: string
                                diskURI:
                                  type: string
                                fsType:
                                  type: string
                                kind:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              properties:
                                readOnly:
                                  type: boolean
                                secretName:
                                  type: string
                                shareName:
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              properties:
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretFile:
                                  type: string
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                user:
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - name
                              type: object
                            csi:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                nodePublishSecretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                readOnly:
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            nullable: true
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                    required:
                                    - path
                                    type: object
                                  type: array
                              type: object
                            emptyDir:
                              properties:
                                medium:
                                  type: string
                                sizeLimit:
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                              type: object
                            ephemeral:
                              properties:
                                volumeClaimTemplate:
                                  properties:
                                    metadata:
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        creationTimestamp:
                                          format: date-time
                                          type: string
                                        deletionGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        deletionTimestamp:
                                          format: date-time
                                          type: string
                                        finalizers:
                                          items:
                                            type: string
                                          type: array
                                        generateName:
                                          type: string
                                        generation:
                                          format: int64
                                          type: integer
                                        labels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        managedFields:
                                          items:
                                            properties:
                                              apiVersion:
                                                type: string
                                              fieldsType:
                                                type: string
                                              fieldsV1:
                                                type: object
                                              manager:
                                                type: string
                                              operation:
                                                type: string
                                              subresource:
                                                type: string
                                              time:
                                                format: date-time
                                                type: string
                                            type: object
                                          type: array
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        ownerReferences:
                                          items:
                                            properties:
                                              apiVersion:
                                                type: string
                                              blockOwnerDeletion:
                                                type: boolean
                                              controller:
                                                type: boolean
                                              kind:
                                                type: string
                                              name:
                                                type: string
                                              uid:
                                                type: string
                                            required:
                                            - apiVersion
                                            - kind
                                            - name
                                            - uid
                                            type: object
                                          type: array
                                        resourceVersion:
                                          type: string
                                        selfLink:
                                          type: string
                                        uid:
                                          type: string
                                      type: object
                                    spec:
                                      properties:
                                        accessModes:
                                          items:
                                            type: string
                                          type: array
                                        dataSource:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        dataSourceRef:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          properties:
                                            limits:
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                              type: object
                                            requests:
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                              type: object
                                          type: object
                                        selector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        storageClassName:
                                          type: string
                                        volumeAttributesClassName:
                                          type: string
                                        volumeMode:
                                          type: string
                                        volumeName:
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              properties:
                                fsType:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                targetWWNs:
                                  items:
                                    type: string
                                  type: array
                                wwids:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            flexVolume:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  type: object
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                              required:
                              - driver
                              type: object
                            flocker:
                              properties:
                                datasetName:
                                  type: string
                                datasetUUID:
                                  type: string
                              type: object
                            gcePersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                pdName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              properties:
                                directory:
                                  type: string
                                repository:
                                  type: string
                                revision:
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              properties:
                                endpoints:
                                  type: string
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              properties:
                                path:
                                  type: string
                                type:
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              properties:
                                pullPolicy:
                                  type: string
                                reference:
                                  type: string
                              type: object
                            iscsi:
                              properties:
                                chapAuthDiscovery:
                                  type: boolean
                                chapAuthSession:
                                  type: boolean
                                fsType:
                                  type: string
                                initiatorName:
                                  type: string
                                iqn:
                                  type: string
                                iscsiInterface:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                portals:
                                  items:
                                    type: string
                                  type: array
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                targetPortal:
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              type: string
                            nfs:
                              properties:
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                server:
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              properties:
                                claimName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                pdID:
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                sources:
                                  items:
                                    properties:
                                      clusterTrustBundle:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          signerName:
                                            type: string
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - name
                                        type: object
                                      downwardAPI:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                fieldRef:
                                                  properties:
                                                    apiVersion:
                                                      type: string
                                                    fieldPath:
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                resourceFieldRef:
                                                  properties:
                                                    containerName:
                                                      type: string
                                                    divisor:
                                                      nullable: true
                                                      x-kubernetes-int-or-string: true
                                                    resource:
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                              required:
                                              - path
                                              type: object
                                            type: array
                                        type: object
                                      podCertificate:
                                        properties:
                                          certificateChainPath:
                                            type: string
                                          credentialBundlePath:
                                            type: string
                                          keyPath:
                                            type: string
                                          keyType:
                                            type: string
                                          maxExpirationSeconds:
                                            format: int32
                                            type: integer
                                          signerName:
                                            type: string
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - name
                                        type: object
                                      serviceAccountToken:
                                        properties:
                                          audience:
                                            type: string
                                          expirationSeconds:
                                            format: int64
                                            type: integer
                                          path:
                                            type: string
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                              type: object
                            quobyte:
                              properties:
                                group:
                                  type: string
                                readOnly:
                                  type: boolean
                                registry:
                                  type: string
                                tenant:
                                  type: string
                                user:
                                  type: string
                                volume:
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              properties:
                                fsType:
                                  type: string
                                image:
                                  type: string
                                keyring:
                                  type: string
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                pool:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                user:
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              properties:
                                fsType:
                                  type: string
                                gateway:
                                  type: string
                                protectionDomain:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                sslEnabled:
                                  type: boolean
                                storageMode:
                                  type: string
                                storagePool:
                                  type: string
                                system:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                optional:
                                  type: boolean
                                secretName:
                                  type: string
                              type: object
                            storageos:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                volumeName:
                                  type: string
                                volumeNamespace:
                                  type: string
                              type: object
                            vsphereVolume:
                              properties:
                                fsType:
                                  type: string
                                storagePolicyID:
                                  type: string
                                storagePolicyName:
                                  type: string
                                volumePath:
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      workingDir:
                        description: The container's working directory, from which HAProxy reads relative paths.
                        nullable: true
                        type: string
                    type: object
                  refuseNewWarnings:
                    description: Fail on a warning that the config in service does not have.
                    type: boolean
                  requestLists:
                    description: >-
                      Lists of request tests, written inline. A gate puts all its tests here in each
                      validation.
                    items:
                      description: >-
                        Tests as their author wrote them, so that a fault in them is a finding of the
                        check.
                      properties:
                        configMap:
                          description: The ConfigMap that has them.
                          nullable: true
                          type: string
                        key:
                          description: The key there, or else the name of a file or field.
                          type: string
                        text:
                          description: A list of tests, as YAML.
                          type: string
                      required:
                      - key
                      - text
                      type: object
                    type: array
                  requests:
                    description: >-
                      After `haproxy -c`, send these requests through the config, with stand-ins for
                      its servers.
                    items:
                      properties:
                        expect:
                          description: At least one of its fields.
                          properties:
                            backend:
                              description: >-
                                The backend that serves the request, by a server or by a rule's answer below
                                400.
                              nullable: true
                              type: string
                            closed:
                              description: >-
                                Whether HAProxy ends the connection, and neither answers nor passes it on. If
                                true, nothing else may be expected.
                              nullable: true
                              type: boolean
                            path:
                              description: The path that the server gets. The query counts only if this has one.
                              nullable: true
                              type: string
                            requestHeaders:
                              additionalProperties:
                                type: string
                              description: Headers that the server gets. An empty value stands for none.
                              type: object
                            responseHeaders:
                              additionalProperties:
                                type: string
                              description: Headers that the client gets. An empty value stands for none.
                              type: object
                            status:
                              description: The response's status. A stand-in server answers 200.
                              maximum: 65535.0
                              minimum: 0.0
                              nullable: true
                              type: integer
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        from:
                          description: "The client's address. Default: 203.0.113.1."
                          nullable: true
                          type: string
                        headers:
                          additionalProperties:
                            type: string
                          description: More headers, or another `Host`.
                          type: object
                        method:
                          description: "Default: GET."
                          nullable: true
                          type: string
                        name:
                          description: "How a finding names the test. Default: its method and URL."
                          nullable: true
                          type: string
                        to:
                          description: "The address that the client connects to, where several binds have the port. Default: the URL's."
                          nullable: true
                          type: string
                        url:
                          description: >-
                            With http or https. The port picks the bind, and the host is sent as SNI and as
                            `Host`.
                          type: string
                      required:
                      - expect
                      - url
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  requestsFrom:
                    description: ConfigMaps in which each key has a list of such requests, as YAML.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: >-
                          matchExpressions is a list of label selector requirements. The requirements are
                          ANDed.
                        items:
                          description: >-
                            A label selector requirement is a selector that contains values, a key, and an
                            operator that relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector applies to.
                              type: string
                            operator:
                              description: >-
                                operator represents a key's relationship to a set of values. Valid operators
                                are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: >-
                                values is an array of string values. If the operator is In or NotIn, the values
                                array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                array must be empty. This array is replaced during a strategic merge patch.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: >-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the
                          matchLabels map is equivalent to an element of matchExpressions, whose key field is
                          "key", the operator is "In", and the values array contains only "value". The
                          requirements are ANDed.
                        type: object
                    type: object
                  strict:
                    default: false
                    description: "Warnings fail the check too: HAProxy's, those of the lints that are marked strict, and those of a lint that `lints` names."
                    type: boolean
                  timeout:
                    default: 120s
                    description: How long the Job may take, the image's pull included.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  trialStart:
                    default: false
                    description: >-
                      After `haproxy -c`, really start HAProxy once. It takes no traffic, but may
                      health-check servers.
                    type: boolean
                  workload:
                    description: "Check as this workload's pods would run: with their image, command line, env, volumes and user."
                    nullable: true
                    properties:
                      container:
                        description: "The container that runs HAProxy. Default: the only one, the one named `haproxy`, or the only one that runs HAProxy."
                        nullable: true
                        type: string
                      kind:
                        description: The workload's kind.
                        enum:
                        - Deployment
                        - StatefulSet
                        - DaemonSet
                        type: string
                      name:
                        description: The workload's name, in this namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: "mountPath and configFiles are for a check with no workload: a workload gives both"
                  rule: "!has(self.workload) || !(has(self.mountPath) || has(self.configFiles))"
              dependsOn:
                description: >-
                  The gate is paused until each of these is Ready at its latest generation. A
                  Secret or ConfigMap need only exist.
                items:
                  properties:
                    apiVersion:
                      description: Not needed for a ConfigGate, Secret or ConfigMap.
                      nullable: true
                      type: string
                    kind:
                      default: ConfigGate
                      description: The object's kind.
                      type: string
                    name:
                      description: The object's name, in this namespace.
                      maxLength: 253
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9.:_]*$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
              historyLimit:
                default: 5
                description: How many validations are kept. The applied and the attempted one always are.
                maximum: 100.0
                minimum: 0.0
                type: integer
              interval:
                default: 600s
                description: >-
                  How often the sources are read again and drift is repaired. This alone starts
                  no Job.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
              mode:
                description: "Direct: this controller writes the Secret. Operator: the operator writes it, and the webhook admits or refuses. Guard: someone else writes the config, and the gate only reports."
                enum:
                - Direct
                - Operator
                - Guard
                type: string
              onRefusal:
                default: Hold
                description: "Hold: one fault blocks every change. Isolate: the changed objects at fault stay as they were last promoted, and all other changes ship."
                enum:
                - Hold
                - Isolate
                type: string
              retryInterval:
                default: 60s
                description: The longest wait before a check that gave no verdict is tried again.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 1s
                  rule: duration(self) >= duration('1s')
              revisionLimit:
                default: 5
                description: >-
                  How many revisions are stored. The pinned one and the last that served always
                  are.
                maximum: 50.0
                minimum: 0.0
                type: integer
              rollout:
                description: >-
                  Restart the pods of `check.workload` after each promotion, and confirm that
                  they get ready.
                nullable: true
                properties:
                  rollBack:
                    default: false
                    description: If they take longer, restore the last revision that served.
                    type: boolean
                  timeout:
                    default: 300s
                    description: How long all pods may take to be replaced and ready.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 5s
                      rule: duration(self) >= duration('5s')
                type: object
              source:
                description: Where the config comes from.
                properties:
                  files:
                    description: >-
                      The keys of the runtime Secret. One must be haproxy.cfg, unless `check` names
                      another config.
                    items:
                      properties:
                        configMap:
                          description: One key of a ConfigMap.
                          nullable: true
                          properties:
                            key:
                              description: "The key in `data` or `binaryData`. Default: the file's name."
                              nullable: true
                              type: string
                            name:
                              description: The ConfigMap's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        fragments:
                          description: All keys of the ConfigMaps that this selects, joined by name and then by key.
                          nullable: true
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        inline:
                          description: The content itself.
                          nullable: true
                          type: string
                        name:
                          description: The file's name, and its key in the runtime Secret.
                          type: string
                        secret:
                          description: Keys of a Secret.
                          nullable: true
                          properties:
                            keys:
                              description: "Joined in this order, each starting on a new line. Default: the file's name."
                              items:
                                type: string
                              type: array
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of inline, configMap, secret and fragments
                        rule: "[has(self.inline), has(self.configMap), has(self.secret), has(self.fragments)].exists_one(given, given)"
                    maxItems: 2048
                    minItems: 1
                    type: array
                  instance:
                    description: An Instance of this namespace, with the resources that it selects.
                    nullable: true
                    properties:
                      name:
                        description: The Instance's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  workload:
                    description: >-
                      All that this workload mounts, as its pods would start it. For mode Guard and
                      for validations.
                    nullable: true
                    properties:
                      container:
                        description: "The container that runs HAProxy. Default: the only one, the one named `haproxy`, or the only one that runs HAProxy."
                        nullable: true
                        type: string
                      kind:
                        description: The workload's kind.
                        enum:
                        - Deployment
                        - StatefulSet
                        - DaemonSet
                        type: string
                      name:
                        description: The workload's name, in this namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give either instance or files, or else workload
                  rule: "[has(self.instance), has(self.files), has(self.workload)].exists_one(given, given)"
              suspend:
                default: false
                description: While true, nothing new is checked, promoted or admitted.
                type: boolean
              target:
                description: The runtime Secret.
                nullable: true
                properties:
                  adopt:
                    default: false
                    description: Take over a Secret of that name which this gate did not make.
                    type: boolean
                  prune:
                    default: false
                    description: Delete the Secret with the gate, and the old one after a rename.
                    type: boolean
                  secretName:
                    description: "Default: the Instance's name, or else the gate's, followed by `-haproxy-config`."
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
            required:
            - mode
            - source
            type: object
            x-kubernetes-validations:
            - message: "source.files needs mode Direct: in mode Operator the source is an Instance"
              rule: self.mode == 'Direct' || !has(self.source.files)
            - message: "target needs mode Direct: in mode Operator the operator names and writes the Secret"
              rule: self.mode == 'Direct' || !has(self.target)
            - message: "check.image and check.workload need mode Direct: in the other modes the source gives both"
              rule: >-
                self.mode == 'Direct' || !has(self.check) || !(has(self.check.image) ||
                has(self.check.workload))
            - message: "only -dW, -dD, -W and -L NAME are allowed: -dr is taken from a workload that has it"
              rule: "!has(self.check) || !has(self.check.args) || !('-dr' in self.check.args)"
            - message: mode Guard and source.workload go together
              rule: (self.mode == 'Guard') == has(self.source.workload)
            - message: rollout needs mode Direct and check.workload
              rule: "!has(self.rollout) || (self.mode == 'Direct' && has(self.check) && has(self.check.workload))"
            - message: onRefusal Isolate needs mode Direct or Operator, and a revisionLimit above 0
              rule: self.onRefusal != 'Isolate' || (self.mode != 'Guard' && self.revisionLimit > 0)
            - message: rollout.rollBack needs a revisionLimit above 0
              rule: "!has(self.rollout) || !self.rollout.rollBack || self.revisionLimit > 0"
          status:
            default:
              observedGeneration: -1
            nullable: true
            properties:
              appliedDigest:
                description: The digest of the candidate that is in service.
                nullable: true
                type: string
              attemptedDigest:
                description: The digest of the latest candidate.
                nullable: true
                type: string
              conditions:
                description: Ready always; Reconciling, Stalled and the others where they apply.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it speaks of.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, as one fixed word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              errorsReported:
                description: True while resources of the operator may carry an Error that this gate wrote.
                type: boolean
              findings:
                description: What was found in the latest candidate.
                items:
                  description: One thing that HAProxy, the renderer or a lint has to say. Secrets are redacted.
                  properties:
                    code:
                      description: Which of our own findings it is, such as `duplicate-bind`. HAProxy's have none.
                      nullable: true
                      type: string
                    culprit:
                      description: The object that a person must edit.
                      nullable: true
                      properties:
                        key:
                          description: The key in a ConfigMap or Secret.
                          nullable: true
                          type: string
                        kind:
                          description: The object's kind.
                          enum:
                          - Instance
                          - Frontend
                          - Backend
                          - Listen
                          - Resolver
                          - ConfigMap
                          - Secret
                          - ConfigGate
                          - ConfigValidation
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: Set only for a Secret of another namespace.
                          nullable: true
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    file:
                      description: The file at fault. For a fragment, the key in its ConfigMap.
                      nullable: true
                      type: string
                    line:
                      description: The line in that file, from 1.
                      minimum: 0.0
                      nullable: true
                      type: integer
                    message:
                      description: What is wrong.
                      type: string
                    section:
                      description: The section of haproxy.cfg, such as `backend api`.
                      nullable: true
                      type: string
                    severity:
                      description: >-
                        An Error fails the check. A Warning can fail it under `check.strict` or
                        `check.refuseNewWarnings`.
                      enum:
                      - Error
                      - Warning
                      type: string
                  required:
                  - message
                  - severity
                  type: object
                type: array
              held:
                description: The first 100 of the changed objects that stay as they were last promoted.
                items:
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Instance
                      - Frontend
                      - Backend
                      - Listen
                      - Resolver
                      - ConfigMap
                      - Secret
                      - ConfigGate
                      - ConfigValidation
                      type: string
                    message:
                      description: Why it is held, for people.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: Set only for a Secret of another namespace.
                      nullable: true
                      type: string
                    reason:
                      description: Why it is held, as one fixed word. With NameNotResolved it is not at fault.
                      type: string
                    version:
                      description: Identifies the change that is held.
                      type: string
                  required:
                  - kind
                  - message
                  - name
                  - reason
                  - version
                  type: object
                type: array
              history:
                description: The validations that are kept, newest first.
                items:
                  properties:
                    digest:
                      description: The candidate's digest.
                      type: string
                    reason:
                      description: The cause of the verdict.
                      nullable: true
                      type: string
                    time:
                      description: When the check was asked for.
                      format: date-time
                      type: string
                    validation:
                      description: The ConfigValidation's name.
                      type: string
                    verdict:
                      description: Absent while the check runs.
                      enum:
                      - Valid
                      - Invalid
                      - Unchecked
                      - null
                      nullable: true
                      type: string
                  required:
                  - digest
                  - time
                  - validation
                  type: object
                type: array
              inventory:
                description: The runtime Secrets that this gate wrote and looks after.
                items:
                  properties:
                    filesDigest:
                      description: The digest of the files alone, by which drift is noticed.
                      type: string
                    kind:
                      description: Always Secret.
                      type: string
                    name:
                      description: The Secret's name.
                      type: string
                    uid:
                      description: The Secret's UID.
                      type: string
                  required:
                  - filesDigest
                  - kind
                  - name
                  - uid
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status speaks of.
                format: int64
                nullable: true
                type: integer
              observedReferences:
                description: "In mode Operator: a fingerprint of the referenced Secrets and ConfigMaps that the operator has caught up with."
                nullable: true
                type: string
              pin:
                description: Set while the annotation `haproxy-preflight.dev/pin` names a revision.
                nullable: true
                properties:
                  revision:
                    description: The revision that the annotation names.
                    minimum: 0.0
                    type: integer
                  served:
                    description: Whether the revision is in service.
                    type: boolean
                  since:
                    description: When the gate first saw the annotation.
                    format: date-time
                    type: string
                  skippedCertificates:
                    description: >-
                      Short digests of the certificates that were already newer than the revision's
                      at that time. The pin takes all others.
                    items:
                      type: string
                    type: array
                required:
                - revision
                - since
                type: object
              revisions:
                description: The revisions that are stored, newest first.
                items:
                  properties:
                    changes:
                      description: The first 20 of the objects that differ from the revision before.
                      items:
                        properties:
                          change:
                            description: What has happened to it.
                            enum:
                            - Added
                            - Edited
                            - Removed
                            type: string
                          key:
                            description: The key in a ConfigMap or Secret.
                            nullable: true
                            type: string
                          kind:
                            description: The object's kind.
                            enum:
                            - Instance
                            - Frontend
                            - Backend
                            - Listen
                            - Resolver
                            - ConfigMap
                            - Secret
                            - ConfigGate
                            - ConfigValidation
                            type: string
                          manager:
                            description: The field manager that last wrote it.
                            nullable: true
                            type: string
                          name:
                            description: The object's name.
                            type: string
                          namespace:
                            description: Set only for a Secret of another namespace.
                            nullable: true
                            type: string
                        required:
                        - change
                        - kind
                        - name
                        type: object
                      type: array
                    digest:
                      description: The digest of the candidate that was promoted or admitted.
                      type: string
                    moreChanges:
                      description: How many more objects differ.
                      minimum: 0.0
                      type: integer
                    number:
                      description: Counts the changes of the runtime Secret, from 1.
                      minimum: 0.0
                      type: integer
                    restores:
                      description: >-
                        The earlier revision that a pin or a failed rollout has brought back as this
                        one.
                      minimum: 0.0
                      nullable: true
                      type: integer
                    time:
                      description: When it went into service.
                      format: date-time
                      type: string
                  required:
                  - digest
                  - number
                  - time
                  type: object
                type: array
              rollout:
                description: How far the pods have followed the last promotion.
                nullable: true
                properties:
                  deadline:
                    description: When the rollout fails. Absent while the workload can't roll by itself.
                    format: date-time
                    nullable: true
                    type: string
                  failed:
                    description: The candidate whose rollout has failed. It is not promoted again.
                    nullable: true
                    properties:
                      digest:
                        description: The candidate's digest.
                        type: string
                      message:
                        description: What the pods were doing at the deadline.
                        type: string
                      requestedAt:
                        description: >-
                          The gate's annotation `requested-at` at that time. A new value tries the
                          candidate again.
                        nullable: true
                        type: string
                      restores:
                        description: The revision that serves in its place.
                        minimum: 0.0
                        nullable: true
                        type: integer
                    required:
                    - digest
                    - message
                    type: object
                  filesDigest:
                    description: The digest of the files that the pods are to start with.
                    type: string
                  lastServed:
                    description: The last revision with which all pods were ready.
                    minimum: 0.0
                    nullable: true
                    type: integer
                  restarted:
                    description: Whether the workload has been told to restart for them.
                    type: boolean
                  served:
                    description: Whether all pods have been ready with them.
                    type: boolean
                  since:
                    description: When those files were promoted.
                    format: date-time
                    type: string
                required:
                - filesDigest
                - since
                type: object
            type: object
        required:
        - spec
        title: ConfigGate
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configvalidations.haproxy-preflight.dev
spec:
  group: haproxy-preflight.dev
  names:
    categories:
    - preflight
    kind: ConfigValidation
    plural: configvalidations
    shortNames:
    - cv
    - validation
    singular: configvalidation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.image
      name: Image
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .status.digest
      name: Digest
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One run of `haproxy -c` in a Job. A gate makes one for each attempt. One made
          by hand asks "would this pass?", and never promotes.
        properties:
          spec:
            properties:
              candidate:
                description: Bytes that a gate has staged.
                nullable: true
                properties:
                  digest:
                    description: The digest that the staged bytes and `check` must have.
                    type: string
                  secretName:
                    description: The temporary Secret, which this validation owns.
                    type: string
                required:
                - digest
                - secretName
                type: object
              check:
                description: How the config is checked.
                properties:
                  args:
                    description: "More flags for HAProxy: `-dW`, `-dD`, `-W`, and `-L` followed by a peer's name."
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-validations:
                    - message: "only -dW, -dD, -W and -L NAME are allowed: other flags can fake a pass"
                      rule: self.all(arg, arg in ['-dW', '-dD', '-dr', '-W', '-L'] || !arg.startsWith('-'))
                  configFiles:
                    description: "Each file or folder that HAProxy gets with `-f`, in order. A relative path starts in `mountPath`. Default: haproxy.cfg."
                    items:
                      maxLength: 4096
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                  env:
                    description: Variables for HAProxy, over those of the workload or Instance.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            fileKeyRef:
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: "The image whose HAProxy decides. Default: the workload's or the Instance's, else haproxy:latest."
                    minLength: 1
                    nullable: true
                    type: string
                  lints:
                    additionalProperties:
                      enum:
                      - Error
                      - Warning
                      - "Off"
                      type: string
                    description: "The level of a lint, by its code: Error, Warning or Off."
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: "each key must be the code of a lint: key-mismatch, invalid-renewal, renewal-drops-name, certificate-expired, certificate-not-yet-valid, certificate-expiring, older-certificate-wins, missing-intermediate, bad-chain-signature, revocation-list-expired, duplicate-bind, unknown-backend, shadowed-rule, acl-never-matches, dead-list-entry, path-rewritten, sni-without-wait, spoe-never-sent, short-service-name, init-addr-without-resolvers, unknown-service, empty-variable, unquoted-variable, comment-cuts-value, timeout-without-unit, size-suffix-ignored, unknown-directive, render-warning"
                      rule: >-
                        self.all(code, code in ["key-mismatch", "invalid-renewal",
                        "renewal-drops-name", "certificate-expired", "certificate-not-yet-valid", "certificate-expiring",
                        "older-certificate-wins", "missing-intermediate", "bad-chain-signature",
                        "revocation-list-expired", "duplicate-bind", "unknown-backend", "shadowed-rule",
                        "acl-never-matches", "dead-list-entry", "path-rewritten", "sni-without-wait",
                        "spoe-never-sent", "short-service-name", "init-addr-without-resolvers", "unknown-service",
                        "empty-variable", "unquoted-variable", "comment-cuts-value", "timeout-without-unit",
                        "size-suffix-ignored", "unknown-directive", "render-warning"])
                  mountPath:
                    description: "The folder in which the pods have the files. Default: /usr/local/etc/haproxy."
                    maxLength: 4096
                    nullable: true
                    pattern: ^(/.*)?$
                    type: string
                  pod:
                    description: Settings of the check Pod, over those of the workload or Instance.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: More annotations.
                        type: object
                      containerSecurityContext:
                        description: >-
                          The container's security context, over a default that passes the `restricted`
                          level.
                        nullable: true
                        properties:
                          allowPrivilegeEscalation:
                            type: boolean
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          capabilities:
                            properties:
                              add:
                                items:
                                  type: string
                                type: array
                              drop:
                                items:
                                  type: string
                                type: array
                            type: object
                          privileged:
                            type: boolean
                          procMount:
                            type: string
                          readOnlyRootFilesystem:
                            type: boolean
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      dnsConfig:
                        description: As in a Pod.
                        nullable: true
                        properties:
                          nameservers:
                            items:
                              type: string
                            type: array
                          options:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          searches:
                            items:
                              type: string
                            type: array
                        type: object
                      dnsPolicy:
                        description: As in a Pod.
                        nullable: true
                        type: string
                      hostAliases:
                        description: As in a Pod.
                        items:
                          properties:
                            hostnames:
                              items:
                                type: string
                              type: array
                            ip:
                              type: string
                          required:
                          - ip
                          type: object
                        nullable: true
                        type: array
                      hostname:
                        description: The host name, which HAProxy takes as the local peer's name.
                        nullable: true
                        type: string
                      imagePullPolicy:
                        description: "Default: the workload's or the Instance's, else IfNotPresent."
                        nullable: true
                        pattern: ^(Always|IfNotPresent|Never)$
                        type: string
                      imagePullSecrets:
                        description: As in a Pod.
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        nullable: true
                        type: array
                      imageUser:
                        description: Unless `securityContext` names a user, run as the image's own and not as 99.
                        type: boolean
                      labels:
                        additionalProperties:
                          type: string
                        description: More labels. Give none that a Service or PodDisruptionBudget selects.
                        type: object
                      nodeAffinity:
                        description: As under a Pod's `affinity`.
                        nullable: true
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: As in a Pod.
                        nullable: true
                        type: object
                      priorityClassName:
                        description: As in a Pod.
                        nullable: true
                        type: string
                      resources:
                        description: "Default: requests of 10m and 32Mi, limits of 1 CPU and 512Mi."
                        nullable: true
                        properties:
                          claims:
                            items:
                              properties:
                                name:
                                  type: string
                                request:
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          limits:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      runtimeClassName:
                        description: As in a Pod.
                        nullable: true
                        type: string
                      securityContext:
                        description: The Pod's security context, over a default that passes the `restricted` level.
                        nullable: true
                        properties:
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          fsGroup:
                            format: int64
                            type: integer
                          fsGroupChangePolicy:
                            type: string
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxChangePolicy:
                            type: string
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          supplementalGroups:
                            items:
                              format: int64
                              type: integer
                            type: array
                          supplementalGroupsPolicy:
                            type: string
                          sysctls:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      serviceAccountName:
                        description: As in a Pod. Its token is never mounted.
                        nullable: true
                        type: string
                      tolerations:
                        description: As in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        nullable: true
                        type: array
                      volumeMounts:
                        description: Where the check container mounts those volumes.
                        items:
                          properties:
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        type: array
                      volumes:
                        description: >-
                          More volumes. The content of their Secrets and ConfigMaps is watched, and part
                          of the digest.
                        items:
                          properties:
                            awsElasticBlockStore:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              properties:
                                cachingMode:
                                  type: string
                                diskName:
                                  type: string
                                diskURI:
                                  type: string
                                fsType:
                                  type: string
                                kind:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              properties:
                                readOnly:
                                  type: boolean
                                secretName:
                                  type: string
                                shareName:
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              properties:
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretFile:
                                  type: string
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                user:
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - name
                              type: object
                            csi:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                nodePublishSecretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                readOnly:
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            nullable: true
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                    required:
                                    - path
                                    type: object
                                  type: array
                              type: object
                            emptyDir:
                              properties:
                                medium:
                                  type: string
                                sizeLimit:
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                              type: object
                            ephemeral:
                              properties:
                                volumeClaimTemplate:
                                  properties:
                                    metadata:
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        creationTimestamp:
                                          format: date-time
                                          type: string
                                        deletionGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        deletionTimestamp:
                                          format: date-time
                                          type: string
                                        finalizers:
                                          items:
                                            type: string
                                          type: array
                                        generateName:
                                          type: string
                                        generation:
                                          format: int64
                                          type: integer
                                        labels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        managedFields:
                                          items:
                                            properties:
                                              apiVersion:
                                                type: string
                                              fieldsType:
                                                type: string
                                              fieldsV1:
                                                type: object
                                              manager:
                                                type: string
                                              operation:
                                                type: string
                                              subresource:
                                                type: string
                                              time:
                                                format: date-time
                                                type: string
                                            type: object
                                          type: array
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        ownerReferences:
                                          items:
                                            properties:
                                              apiVersion:
                                                type: string
                                              blockOwnerDeletion:
                                                type: boolean
                                              controller:
                                                type: boolean
                                              kind:
                                                type: string
                                              name:
                                                type: string
                                              uid:
                                                type: string
                                            required:
                                            - apiVersion
                                            - kind
                                            - name
                                            - uid
                                            type: object
                                          type: array
                                        resourceVersion:
                                          type: string
                                        selfLink:
                                          type: string
                                        uid:
                                          type: string
                                      type: object
                                    spec:
                                      properties:
                                        accessModes:
                                          items:
                                            type: string
                                          type: array
                                        dataSource:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        dataSourceRef:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          properties:
                                            limits:
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                              type: object
                                            requests:
                                              additionalProperties:
                                                x-kubernetes-int-or-string: true
                                              type: object
                                          type: object
                                        selector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        storageClassName:
                                          type: string
                                        volumeAttributesClassName:
                                          type: string
                                        volumeMode:
                                          type: string
                                        volumeName:
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              properties:
                                fsType:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                targetWWNs:
                                  items:
                                    type: string
                                  type: array
                                wwids:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            flexVolume:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  type: object
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                              required:
                              - driver
                              type: object
                            flocker:
                              properties:
                                datasetName:
                                  type: string
                                datasetUUID:
                                  type: string
                              type: object
                            gcePersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                pdName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              properties:
                                directory:
                                  type: string
                                repository:
                                  type: string
                                revision:
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              properties:
                                endpoints:
                                  type: string
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              properties:
                                path:
                                  type: string
                                type:
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              properties:
                                pullPolicy:
                                  type: string
                                reference:
                                  type: string
                              type: object
                            iscsi:
                              properties:
                                chapAuthDiscovery:
                                  type: boolean
                                chapAuthSession:
                                  type: boolean
                                fsType:
                                  type: string
                                initiatorName:
                                  type: string
                                iqn:
                                  type: string
                                iscsiInterface:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                portals:
                                  items:
                                    type: string
                                  type: array
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                targetPortal:
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              type: string
                            nfs:
                              properties:
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                server:
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              properties:
                                claimName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                pdID:
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                sources:
                                  items:
                                    properties:
                                      clusterTrustBundle:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          signerName:
                                            type: string
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - name
                                        type: object
                                      downwardAPI:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                fieldRef:
                                                  properties:
                                                    apiVersion:
                                                      type: string
                                                    fieldPath:
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                resourceFieldRef:
                                                  properties:
                                                    containerName:
                                                      type: string
                                                    divisor:
                                                      nullable: true
                                                      x-kubernetes-int-or-string: true
                                                    resource:
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                              required:
                                              - path
                                              type: object
                                            type: array
                                        type: object
                                      podCertificate:
                                        properties:
                                          certificateChainPath:
                                            type: string
                                          credentialBundlePath:
                                            type: string
                                          keyPath:
                                            type: string
                                          keyType:
                                            type: string
                                          maxExpirationSeconds:
                                            format: int32
                                            type: integer
                                          signerName:
                                            type: string
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - name
                                        type: object
                                      serviceAccountToken:
                                        properties:
                                          audience:
                                            type: string
                                          expirationSeconds:
                                            format: int64
                                            type: integer
                                          path:
                                            type: string
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                              type: object
                            quobyte:
                              properties:
                                group:
                                  type: string
                                readOnly:
                                  type: boolean
                                registry:
                                  type: string
                                tenant:
                                  type: string
                                user:
                                  type: string
                                volume:
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              properties:
                                fsType:
                                  type: string
                                image:
                                  type: string
                                keyring:
                                  type: string
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                pool:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                user:
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              properties:
                                fsType:
                                  type: string
                                gateway:
                                  type: string
                                protectionDomain:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                sslEnabled:
                                  type: boolean
                                storageMode:
                                  type: string
                                storagePool:
                                  type: string
                                system:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                optional:
                                  type: boolean
                                secretName:
                                  type: string
                              type: object
                            storageos:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                volumeName:
                                  type: string
                                volumeNamespace:
                                  type: string
                              type: object
                            vsphereVolume:
                              properties:
                                fsType:
                                  type: string
                                storagePolicyID:
                                  type: string
                                storagePolicyName:
                                  type: string
                                volumePath:
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      workingDir:
                        description: The container's working directory, from which HAProxy reads relative paths.
                        nullable: true
                        type: string
                    type: object
                  refuseNewWarnings:
                    description: Fail on a warning that the config in service does not have.
                    type: boolean
                  requestLists:
                    description: >-
                      Lists of request tests, written inline. A gate puts all its tests here in each
                      validation.
                    items:
                      description: >-
                        Tests as their author wrote them, so that a fault in them is a finding of the
                        check.
                      properties:
                        configMap:
                          description: The ConfigMap that has them.
                          nullable: true
                          type: string
                        key:
                          description: The key there, or else the name of a file or field.
                          type: string
                        text:
                          description: A list of tests, as YAML.
                          type: string
                      required:
                      - key
                      - text
                      type: object
                    type: array
                  requests:
                    description: >-
                      After `haproxy -c`, send these requests through the config, with stand-ins for
                      its servers.
                    items:
                      properties:
                        expect:
                          description: At least one of its fields.
                          properties:
                            backend:
                              description: >-
                                The backend that serves the request, by a server or by a rule's answer below
                                400.
                              nullable: true
                              type: string
                            closed:
                              description: >-
                                Whether HAProxy ends the connection, and neither answers nor passes it on. If
                                true, nothing else may be expected.
                              nullable: true
                              type: boolean
                            path:
                              description: The path that the server gets. The query counts only if this has one.
                              nullable: true
                              type: string
                            requestHeaders:
                              additionalProperties:
                                type: string
                              description: Headers that the server gets. An empty value stands for none.
                              type: object
                            responseHeaders:
                              additionalProperties:
                                type: string
                              description: Headers that the client gets. An empty value stands for none.
                              type: object
                            status:
                              description: The response's status. A stand-in server answers 200.
                              maximum: 65535.0
                              minimum: 0.0
                              nullable: true
                              type: integer
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        from:
                          description: "The client's address. Default: 203.0.113.1."
                          nullable: true
                          type: string
                        headers:
                          additionalProperties:
                            type: string
                          description: More headers, or another `Host`.
                          type: object
                        method:
                          description: "Default: GET."
                          nullable: true
                          type: string
                        name:
                          description: "How a finding names the test. Default: its method and URL."
                          nullable: true
                          type: string
                        to:
                          description: "The address that the client connects to, where several binds have the port. Default: the URL's."
                          nullable: true
                          type: string
                        url:
                          description: >-
                            With http or https. The port picks the bind, and the host is sent as SNI and as
                            `Host`.
                          type: string
                      required:
                      - expect
                      - url
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  requestsFrom:
                    description: ConfigMaps in which each key has a list of such requests, as YAML.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: >-
                          matchExpressions is a list of label selector requirements. The requirements are
                          ANDed.
                        items:
                          description: >-
                            A label selector requirement is a selector that contains values, a key, and an
                            operator that relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector applies to.
                              type: string
                            operator:
                              description: >-
                                operator represents a key's relationship to a set of values. Valid operators
                                are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: >-
                                values is an array of string values. If the operator is In or NotIn, the values
                                array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                array must be empty. This array is replaced during a strategic merge patch.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: >-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the
                          matchLabels map is equivalent to an element of matchExpressions, whose key field is
                          "key", the operator is "In", and the values array contains only "value". The
                          requirements are ANDed.
                        type: object
                    type: object
                  strict:
                    default: false
                    description: "Warnings fail the check too: HAProxy's, those of the lints that are marked strict, and those of a lint that `lints` names."
                    type: boolean
                  timeout:
                    default: 120s
                    description: How long the Job may take, the image's pull included.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  trialStart:
                    default: false
                    description: >-
                      After `haproxy -c`, really start HAProxy once. It takes no traffic, but may
                      health-check servers.
                    type: boolean
                  workload:
                    description: "Check as this workload's pods would run: with their image, command line, env, volumes and user."
                    nullable: true
                    properties:
                      container:
                        description: "The container that runs HAProxy. Default: the only one, the one named `haproxy`, or the only one that runs HAProxy."
                        nullable: true
                        type: string
                      kind:
                        description: The workload's kind.
                        enum:
                        - Deployment
                        - StatefulSet
                        - DaemonSet
                        type: string
                      name:
                        description: The workload's name, in this namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: "mountPath and configFiles are for a check with no workload: a workload gives both"
                  rule: "!has(self.workload) || !(has(self.mountPath) || has(self.configFiles))"
              running:
                description: >-
                  What a runtime Secret holds now, as its pod would run it. Fields of `check`
                  override those of the gate.
                nullable: true
                properties:
                  kind:
                    description: Whose runtime Secret it is. An Instance needs no gate.
                    enum:
                    - ConfigGate
                    - Instance
                    type: string
                  name:
                    description: The object's name, in this namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                  pod:
                    description: Check with the image and env of this pod, and not with those of its workload.
                    nullable: true
                    type: string
                required:
                - kind
                - name
                type: object
              runtimeSecret:
                description: >-
                  The Secret whose place the files would take. If it is a gate's, they are
                  compared with what it holds.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              source:
                description: Where the config comes from.
                nullable: true
                properties:
                  files:
                    description: >-
                      The keys of the runtime Secret. One must be haproxy.cfg, unless `check` names
                      another config.
                    items:
                      properties:
                        configMap:
                          description: One key of a ConfigMap.
                          nullable: true
                          properties:
                            key:
                              description: "The key in `data` or `binaryData`. Default: the file's name."
                              nullable: true
                              type: string
                            name:
                              description: The ConfigMap's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        fragments:
                          description: All keys of the ConfigMaps that this selects, joined by name and then by key.
                          nullable: true
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        inline:
                          description: The content itself.
                          nullable: true
                          type: string
                        name:
                          description: The file's name, and its key in the runtime Secret.
                          type: string
                        secret:
                          description: Keys of a Secret.
                          nullable: true
                          properties:
                            keys:
                              description: "Joined in this order, each starting on a new line. Default: the file's name."
                              items:
                                type: string
                              type: array
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of inline, configMap, secret and fragments
                        rule: "[has(self.inline), has(self.configMap), has(self.secret), has(self.fragments)].exists_one(given, given)"
                    maxItems: 2048
                    minItems: 1
                    type: array
                  instance:
                    description: An Instance of this namespace, with the resources that it selects.
                    nullable: true
                    properties:
                      name:
                        description: The Instance's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  workload:
                    description: >-
                      All that this workload mounts, as its pods would start it. For mode Guard and
                      for validations.
                    nullable: true
                    properties:
                      container:
                        description: "The container that runs HAProxy. Default: the only one, the one named `haproxy`, or the only one that runs HAProxy."
                        nullable: true
                        type: string
                      kind:
                        description: The workload's kind.
                        enum:
                        - Deployment
                        - StatefulSet
                        - DaemonSet
                        type: string
                      name:
                        description: The workload's name, in this namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give either instance or files, or else workload
                  rule: "[has(self.instance), has(self.files), has(self.workload)].exists_one(given, given)"
              ttlSecondsAfterFinished:
                description: >-
                  Delete this validation so long after its verdict. No default, since GitOps
                  would create it again and again.
                maximum: 2147483647.0
                minimum: 0.0
                nullable: true
                type: integer
              with:
                description: >-
                  Whole Instance, Frontend, Backend, Listen, Resolver or ConfigMap objects, used
                  instead of the stored ones.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              withSecrets:
                description: >-
                  Secrets whose data is read from another Secret, since no value may stand in a
                  spec.
                items:
                  properties:
                    from:
                      description: The Secret of this namespace that has the data.
                      maxLength: 253
                      minLength: 1
                      type: string
                    name:
                      description: The Secret that the config refers to. It need not exist.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - from
                  - name
                  type: object
                maxItems: 512
                type: array
              without:
                description: Stored Frontends, Backends, Listens or Resolvers to leave out.
                items:
                  properties:
                    kind:
                      description: The object's kind.
                      enum:
                      - Frontend
                      - Backend
                      - Listen
                      - Resolver
                      type: string
                    name:
                      description: The object's name.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
            type: object
            x-kubernetes-validations:
            - message: "spec is immutable: make a new ConfigValidation"
              rule: self == oldSelf
            - message: give either source or candidate, or else running
              rule: "[has(self.source), has(self.running), has(self.candidate)].exists_one(given, given)"
            - message: without needs source.instance
              rule: "!has(self.without) || (has(self.source) && has(self.source.instance))"
            - message: with and withSecrets need source
              rule: "!(has(self.with) || has(self.withSecrets)) || has(self.source)"
            - message: "only -dW, -dD, -W and -L NAME are allowed: -dr is taken from a workload that has it"
              rule: >-
                has(self.candidate) || !has(self.check) || !has(self.check.args) || !('-dr' in
                self.check.args)
          status:
            default:
              observedGeneration: -1
            nullable: true
            properties:
              checkId:
                description: Names the Job and the temporary Secret, and appears in logs and Events.
                nullable: true
                type: string
              conditions:
                description: Complete is true on any verdict, Ready on Valid and Stalled on the others.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it speaks of.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, as one fixed word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              digest:
                description: The digest of all that was checked.
                nullable: true
                type: string
              duration:
                description: The time from the Job's start to the verdict.
                nullable: true
                type: string
              exitCode:
                description: HAProxy's exit code.
                format: int32
                nullable: true
                type: integer
              findings:
                description: What was found, errors first.
                items:
                  description: One thing that HAProxy, the renderer or a lint has to say. Secrets are redacted.
                  properties:
                    code:
                      description: Which of our own findings it is, such as `duplicate-bind`. HAProxy's have none.
                      nullable: true
                      type: string
                    culprit:
                      description: The object that a person must edit.
                      nullable: true
                      properties:
                        key:
                          description: The key in a ConfigMap or Secret.
                          nullable: true
                          type: string
                        kind:
                          description: The object's kind.
                          enum:
                          - Instance
                          - Frontend
                          - Backend
                          - Listen
                          - Resolver
                          - ConfigMap
                          - Secret
                          - ConfigGate
                          - ConfigValidation
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: Set only for a Secret of another namespace.
                          nullable: true
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    file:
                      description: The file at fault. For a fragment, the key in its ConfigMap.
                      nullable: true
                      type: string
                    line:
                      description: The line in that file, from 1.
                      minimum: 0.0
                      nullable: true
                      type: integer
                    message:
                      description: What is wrong.
                      type: string
                    section:
                      description: The section of haproxy.cfg, such as `backend api`.
                      nullable: true
                      type: string
                    severity:
                      description: >-
                        An Error fails the check. A Warning can fail it under `check.strict` or
                        `check.refuseNewWarnings`.
                      enum:
                      - Error
                      - Warning
                      type: string
                  required:
                  - message
                  - severity
                  type: object
                type: array
              image:
                description: The image, as it was asked for.
                nullable: true
                type: string
              imageID:
                description: The image that ran.
                nullable: true
                type: string
              jobName:
                description: >-
                  The Job that was started. A second one shows whether a crash repeats, or what
                  an unresolved name hides.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status speaks of.
                format: int64
                nullable: true
                type: integer
              startTime:
                description: When that Job was started.
                format: date-time
                nullable: true
                type: string
              verdict:
                description: >-
                  Valid or Invalid speaks of the config. Unchecked says that the check could not
                  tell.
                enum:
                - Valid
                - Invalid
                - Unchecked
                - null
                nullable: true
                type: string
              warningIds:
                description: "`1:`, then a short hash of each warning, by which `check.refuseNewWarnings` tells a new one."
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: ConfigValidation
        type: object
    served: true
    storage: true
    subresources:
      status: {}

{{- $values := .Values }}
{{- /* An upgrade with --reuse-values lacks this value. */}}
{{- $webhookPort := $values.webhookPort | default 9443 | int }}
{{- range include "preflight.read" (list $ "manifests/deployment.yaml") | fromJsonArray }}
{{- if eq .kind "Deployment" }}
  {{- $_ := set .spec "replicas" $values.replicas }}
  {{- $_ := merge .spec.template.metadata.labels $values.podLabels }}
  {{- if $values.podAnnotations }}
    {{- $_ := merge .spec.template.metadata (dict "annotations" $values.podAnnotations) }}
  {{- end }}

  {{- $pod := .spec.template.spec }}
  {{- range $field, $value := pick $values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
    {{- if $value }}{{ $_ := mergeOverwrite $pod (dict $field $value) }}{{ end }}
  {{- end }}

  {{- $container := first $pod.containers }}
  {{- $version := printf ":%s" ($values.image.tag | default $.Chart.AppVersion) }}
  {{- with $values.image.digest }}{{ $version = printf "@%s" . }}{{ end }}
  {{- $_ := set $container "image" (print $values.image.repository $version) }}
  {{- $_ := set $container "imagePullPolicy" $values.image.pullPolicy }}
  {{- range $container.ports }}
    {{- if eq .name "webhook" }}{{ $_ := set . "containerPort" $webhookPort }}{{ end }}
  {{- end }}
  {{- range $container.env }}
    {{- if eq .name "PREFLIGHT_WEBHOOK_ADDRESS" }}{{ $_ := set . "value" (printf "[::]:%d" $webhookPort) }}{{ end }}
  {{- end }}
  {{- if ($values.standbyJobs).enabled }}
    {{- $_ := set $container "env" (append $container.env (dict "name" "PREFLIGHT_STANDBY_JOBS" "value" "true")) }}
  {{- end }}
  {{- $_ := set $container "env" (concat $container.env $values.extraEnv) }}
  {{- $_ := mergeOverwrite $container.resources $values.resources }}

  {{- $args := $container.args }}
  {{- if ne $values.logFormat "text" }}
    {{- $args = append $args (print "--log-format=" $values.logFormat) }}
  {{- end }}
  {{- if $values.certManager.enabled }}
    {{- $args = append $args "--webhook-cert-dir=/etc/webhook" }}
    {{- $_ := set $container "volumeMounts" (append ($container.volumeMounts | default list) (dict "name" "webhook" "mountPath" "/etc/webhook" "readOnly" true)) }}
    {{- $_ := set $pod "volumes" (append ($pod.volumes | default list) (dict "name" "webhook" "secret" (dict "secretName" "haproxy-preflight-tls"))) }}
  {{- end }}
  {{- $_ := set $container "args" (concat $args $values.extraArgs) }}
{{- end }}
{{- if or (ne .kind "PodDisruptionBudget") $values.podDisruptionBudget.enabled }}
  {{- include "preflight.write" (list $ .) }}
{{- end }}
{{- end }}

{{- $files := list "manifests/rbac.yaml" "manifests/user-roles.yaml" }}
{{- if (.Values.standbyJobs).enabled }}{{ $files = append $files "manifests/standby/rights.yaml" }}{{ end }}
{{- range $file := $files }}
{{- range include "preflight.read" (list $ $file) | fromJsonArray }}
  {{- include "preflight.write" (list $ .) }}
{{- end }}
{{- end }}

# Prometheus rules. docs/monitoring.md says what to do about each.
# Each one drops the pod's labels, so a change of leader starts no alert anew.
groups:
  - name: haproxy-preflight
    rules:
      - alert: HAProxyPreflightDown
        expr: absent(haproxy_preflight_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so no change is checked or goes live.

      - alert: HAProxyConfigRefused
        expr: max by (namespace, gate, reason) (haproxy_preflight_gate_condition{type="Stalled", status="True", reason!~"PartlyPromoted|Pinned|RolloutFailed"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A change is refused ({{ $labels.reason }}): kubectl preflight status -n {{ $labels.namespace }} {{ $labels.gate }}"

      - alert: HAProxyChangeHeld
        expr: >-
          max by (namespace, gate) (haproxy_preflight_gate_held_seconds) > 900
          unless on (namespace, gate) haproxy_preflight_gate_suspended == 1
          unless on (namespace, gate) haproxy_preflight_gate_pinned == 1
          unless on (namespace, gate) haproxy_preflight_gate_condition{type="Stalled", status="True"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A change has waited over 15 minutes: kubectl preflight status -n {{ $labels.namespace }} {{ $labels.gate }}"

      - alert: HAProxyObjectsHeld
        expr: max by (namespace, gate) (haproxy_preflight_gate_held_objects) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Changed objects are held while others ship: kubectl preflight status -n {{ $labels.namespace }} {{ $labels.gate }}"

      - alert: HAProxyGatePinned
        expr: max by (namespace, gate) (haproxy_preflight_gate_pinned) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.gate }} has been pinned to a revision for an hour."

      - alert: HAProxyRolloutFailed
        expr: max by (namespace, gate) (haproxy_preflight_gate_rollout_failed) == 1
        labels: {severity: critical}
        annotations:
          summary: "The pods of {{ $labels.namespace }}/{{ $labels.gate }} did not get ready with a promoted config."

      - alert: HAProxyRunningConfigUnsafe
        expr: max by (namespace, gate, reason) (haproxy_preflight_gate_condition{type="Degraded", status="True"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "What {{ $labels.namespace }}/{{ $labels.gate }} serves may not survive a restart ({{ $labels.reason }})."

      - alert: HAProxyRenewalHeld
        expr: max by (namespace, gate) (haproxy_preflight_gate_condition{type="CertificateExpiring", status="True"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A certificate of {{ $labels.namespace }}/{{ $labels.gate }} ends soon, and no renewal can pass."

      - alert: HAProxyCertificateExpiring
        expr: min by (namespace, gate, file) (haproxy_preflight_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} of {{ $labels.namespace }}/{{ $labels.gate }} ends within 7 days, or has ended."

      - alert: HAProxyGateSuspended
        expr: max by (namespace, gate) (haproxy_preflight_gate_suspended) == 1
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.gate }} has been suspended for 6 hours."

      - alert: HAProxyGateBypassed
        expr: max by (namespace, gate) (haproxy_preflight_gate_condition{type="Ready", reason="Bypassed"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.gate }} serves a config that has not passed."

      - alert: HAProxyChecksGiveNoVerdict
        expr: sum by (reason) (rate(haproxy_preflight_checks_total{verdict="Unchecked"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Checks keep ending with no verdict ({{ $labels.reason }})."

      - alert: HAProxyChecksQueued
        expr: max(haproxy_preflight_checks_queued) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Checks have waited for a free slot for 15 minutes.

      - alert: HAProxyPreflightReconcileErrors
        expr: sum by (reconciler) (rate(haproxy_preflight_reconcile_errors_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Reconciles keep failing ({{ $labels.reconciler }})."

# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a standby alone is an outage
    interval: 1m
    input_series:
      - series: haproxy_preflight_leader{pod="a"}
        values: 1x10 stale
      - series: haproxy_preflight_leader{pod="b"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 14m, alertname: HAProxyPreflightDown, exp_alerts: []}
      - eval_time: 17m
        alertname: HAProxyPreflightDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No replica leads, so no change is checked or goes live."

  - name: a refusal outlasts a change of leader, and ends with the fix
    interval: 1m
    input_series:
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="edge", type="Stalled", status="True", reason="InvalidConfig", pod="a"}
        values: 1x2 stale
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="edge", type="Stalled", status="True", reason="InvalidConfig", pod="b"}
        values: _x3 1x5 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: HAProxyConfigRefused, exp_alerts: []}
      - eval_time: 6m
        alertname: HAProxyConfigRefused
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, gate: edge, reason: InvalidConfig}
            exp_annotations:
              summary: "A change is refused (InvalidConfig): kubectl preflight status -n shop edge"
      - {eval_time: 10m, alertname: HAProxyConfigRefused, exp_alerts: []}

  - name: a held change alerts unless it is refused or suspended
    interval: 1m
    input_series:
      - series: haproxy_preflight_gate_held_seconds{namespace="shop", gate="edge"}
        values: 0+60x30
      - series: haproxy_preflight_gate_held_seconds{namespace="shop", gate="refused"}
        values: 0+60x30
      - series: haproxy_preflight_gate_held_seconds{namespace="shop", gate="paused"}
        values: 0+60x30
      - series: haproxy_preflight_gate_suspended{namespace="shop", gate="edge"}
        values: 0x30
      - series: haproxy_preflight_gate_suspended{namespace="shop", gate="paused"}
        values: 1x30
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="refused", type="Stalled", status="True", reason="InvalidConfig"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 15m, alertname: HAProxyChangeHeld, exp_alerts: []}
      - eval_time: 20m
        alertname: HAProxyChangeHeld
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, gate: edge}
            exp_annotations:
              summary: "A change has waited over 15 minutes: kubectl preflight status -n shop edge"

  - name: what runs is in danger
    interval: 1m
    input_series:
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="edge", type="Degraded", status="True", reason="RestartUnsafe"}
        values: 1x10
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="edge", type="CertificateExpiring", status="True", reason="CertificateExpiring"}
        values: 1x10
    alert_rule_test:
      - {eval_time: 1m, alertname: HAProxyRunningConfigUnsafe, exp_alerts: []}
      - eval_time: 3m
        alertname: HAProxyRunningConfigUnsafe
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, gate: edge, reason: RestartUnsafe}
            exp_annotations:
              summary: "What shop/edge serves may not survive a restart (RestartUnsafe)."
      - {eval_time: 3m, alertname: HAProxyRenewalHeld, exp_alerts: []}
      - eval_time: 6m
        alertname: HAProxyRenewalHeld
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, gate: edge}
            exp_annotations:
              summary: "A certificate of shop/edge ends soon, and no renewal can pass."

  - name: only the certificate with six days left alerts
    interval: 1m
    input_series:
      - series: haproxy_preflight_certificate_expiry_timestamp_seconds{namespace="shop", gate="edge", file="near.pem"}
        values: 518400x20
      - series: haproxy_preflight_certificate_expiry_timestamp_seconds{namespace="shop", gate="edge", file="far.pem"}
        values: 691200x20
    alert_rule_test:
      - eval_time: 16m
        alertname: HAProxyCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, gate: edge, file: near.pem}
            exp_annotations:
              summary: "near.pem of shop/edge ends within 7 days, or has ended."

  - name: a forgotten suspension
    interval: 1m
    input_series:
      - series: haproxy_preflight_gate_suspended{namespace="shop", gate="edge"}
        values: 1x400
      - series: haproxy_preflight_gate_suspended{namespace="shop", gate="other"}
        values: 0x400
    alert_rule_test:
      - {eval_time: 5h, alertname: HAProxyGateSuspended, exp_alerts: []}
      - eval_time: 6h1m
        alertname: HAProxyGateSuspended
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, gate: edge}
            exp_annotations:
              summary: "shop/edge has been suspended for 6 hours."

  - name: a bypass
    interval: 1m
    input_series:
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="edge", type="Ready", status="True", reason="Bypassed"}
        values: 1x5
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="other", type="Ready", status="True", reason="Promoted"}
        values: 1x5
    alert_rule_test:
      - eval_time: 1m
        alertname: HAProxyGateBypassed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, gate: edge}
            exp_annotations:
              summary: "shop/edge serves a config that has not passed."

  - name: lasting trouble alerts, and one mishap does not
    interval: 1m
    input_series:
      - series: haproxy_preflight_checks_total{verdict="Unchecked", reason="ImagePullFailed"}
        values: 0+1x30
      - series: haproxy_preflight_checks_total{verdict="Unchecked", reason="Evicted"}
        values: 0 1x30
      - series: haproxy_preflight_checks_total{verdict="Invalid", reason="InvalidConfig"}
        values: 0+1x30
      - series: haproxy_preflight_reconcile_errors_total{reconciler="gate"}
        values: 0+1x30
      - series: haproxy_preflight_reconcile_errors_total{reconciler="validation"}
        values: 0 1x30
      - series: haproxy_preflight_checks_queued
        values: 0x4 3x30
    alert_rule_test:
      - eval_time: 17m
        alertname: HAProxyChecksGiveNoVerdict
        exp_alerts:
          - exp_labels: {severity: warning, reason: ImagePullFailed}
            exp_annotations:
              summary: "Checks keep ending with no verdict (ImagePullFailed)."
      - eval_time: 17m
        alertname: HAProxyPreflightReconcileErrors
        exp_alerts:
          - exp_labels: {severity: warning, reconciler: gate}
            exp_annotations:
              summary: "Reconciles keep failing (gate)."
      - {eval_time: 17m, alertname: HAProxyChecksQueued, exp_alerts: []}
      - eval_time: 21m
        alertname: HAProxyChecksQueued
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Checks have waited for a free slot for 15 minutes."

  - name: a held object, a pin and a failed rollout each raise their own alert alone
    interval: 1m
    input_series:
      - series: haproxy_preflight_gate_held_objects{namespace="shop", gate="edge"}
        values: 2x70
      - series: haproxy_preflight_gate_pinned{namespace="shop", gate="edge"}
        values: 1x70
      - series: haproxy_preflight_gate_rollout_failed{namespace="shop", gate="edge"}
        values: 0 1x69
      - series: haproxy_preflight_gate_condition{namespace="shop", gate="edge", type="Stalled", status="True", reason="Pinned"}
        values: 1x70
    alert_rule_test:
      - {eval_time: 0m, alertname: HAProxyRolloutFailed, exp_alerts: []}
      - {eval_time: 4m, alertname: HAProxyObjectsHeld, exp_alerts: []}
      - {eval_time: 59m, alertname: HAProxyGatePinned, exp_alerts: []}
      - {eval_time: 59m, alertname: HAProxyConfigRefused, exp_alerts: []}
      - eval_time: 1m
        alertname: HAProxyRolloutFailed
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, gate: edge}
            exp_annotations:
              summary: "The pods of shop/edge did not get ready with a promoted config."
      - eval_time: 6m
        alertname: HAProxyObjectsHeld
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, gate: edge}
            exp_annotations:
              summary: "Changed objects are held while others ship: kubectl preflight status -n shop edge"
      - eval_time: 61m
        alertname: HAProxyGatePinned
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, gate: edge}
            exp_annotations:
              summary: "shop/edge has been pinned to a revision for an hour."

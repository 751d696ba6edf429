apiVersion: v2
name: haproxy-preflight
description: Lets a runtime Secret take only configs that HAProxy has accepted
type: application
version: 0.2.0
appVersion: 0.2.0
# The webhooks use matchConditions, which are stable from Kubernetes 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [haproxy, validation]

apiVersion: v2
name: haproxy-preflight
description: Lets a runtime Secret take only configs that HAProxy has accepted
type: application
version: 0.2.0
appVersion: 0.2.0
# The webhook's matchConditions.
kubeVersion: ">=1.30.0-0"
keywords: [haproxy, validation]

schemaVersion: 1
name: upgrade
description: Upgrades, rollbacks and gates turned off and on again, each on a cluster of its own
allGates: true
apis: [v1, v1beta2, v1beta1, v1alpha3]
kubelets: [{}]
reconfigures: true
selects: reconfigures
promises: [feature_gates, version_skew]
workers: 3

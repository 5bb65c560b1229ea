apiVersion: fromzero/v1
kind: Scenario
inputs: [cluster.yaml]
events:
  - {at: 5m, preempt: {node: preemptible-1, graceful: true, returnsAfter: 2m, labelsAfter: 10s}}
expect: {pendingPods: 0, failedPods: {NodeAffinity: 0, Terminated: 2}}

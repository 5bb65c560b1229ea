kind: NodeGroup
name: general
instanceType: m5.large
zones: [eu-west-1a]
min: 2
max: 6
---
kind: NodeGroup
name: batch
instanceType: m5.2xlarge
zones: [eu-west-1a]
max: 4
tags:
  taint/dedicated: batch:NoSchedule
labels: {workload: batch}
taints: [dedicated=batch:NoSchedule]

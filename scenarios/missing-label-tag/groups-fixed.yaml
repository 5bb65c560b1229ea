kind: NodeGroup
name: highmem
instanceType: r5.xlarge
zones: [us-east-1a]
size: 1
max: 4
labels: {app: highmem}
taints: ["dedicated=highmem:NoSchedule"]
tags:
  k8s.io/cluster-autoscaler/node-template/label/app: highmem
  k8s.io/cluster-autoscaler/node-template/taint/dedicated: highmem:NoSchedule
---
kind: NodeGroup
name: general
instanceType: m5.large
zones: [us-east-1a]

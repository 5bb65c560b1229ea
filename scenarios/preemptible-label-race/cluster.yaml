kind: NodeGroup
name: preemptible
instanceType: m5.xlarge
zones: [us-east-1a]
min: 2
labels: {pool: preemptible}
tags: {label/pool: preemptible}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      nodeSelector: {pool: preemptible}
      containers:
        - name: web
          image: example/web:1
          resources: {requests: {cpu: 250m, memory: 512Mi}}

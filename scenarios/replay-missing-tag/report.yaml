apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: finance}
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: report}
        spec:
          restartPolicy: Never
          nodeSelector:
            workload: batch
          tolerations:
            - {key: dedicated, value: batch, effect: NoSchedule}
          containers:
            - name: report
              image: example/report:4
              resources:
                requests: {cpu: "4", memory: 16Gi}

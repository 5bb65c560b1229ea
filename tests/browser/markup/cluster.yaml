# Names and values that would be markup, were they not escaped. tests/html.rs reads this too.
kind: NodeGroup
name: <img src=pixel.png onerror=document.title='ran'>
instanceType: m5.large
zones: [us-east-1a]
size: 1
labels: {team: '"><script>document.title="ran"</script>'}
---
apiVersion: v1
kind: Pod
metadata: {name: '" onmouseover="ran|*b*'}
spec:
  containers: [{name: main, image: example/main:1, env: [{name: TOKEN, value: hunter2}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: </title></td><u>stuck</u>}
spec:
  nodeSelector: {team: "[link](page.html)"}
  containers: [{name: main, image: example/main:1}]

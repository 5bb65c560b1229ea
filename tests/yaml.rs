//! Small inputs, as YAML text.

pub fn group(name: &str, fields: &str) -> String {
    let defaults =
        [("instanceType", "m5.large"), ("zones", "[us-east-1a]")].into_iter().filter(|(key, _)| !fields.contains(key));
    let defaults: String = defaults.map(|(key, value)| format!("{key}: {value}, ")).collect();
    format!("{{kind: NodeGroup, name: {name}, {defaults}{fields}}}\n---\n")
}

/// A controller whose pods have the label `app=NAME`. `spec` holds more fields of the pod's spec.
pub fn controller(kind: &str, name: &str, replicas: u32, cpu: &str, spec: &str) -> String {
    format!(
        "{{kind: {kind}, metadata: {{name: {name}}}, spec: {{replicas: {replicas}, template: {{metadata: {{labels: {{app: {name}}}}}, \
         spec: {{containers: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}], {spec}}}}}}}}}\n---\n"
    )
}

pub fn deployment(name: &str, replicas: u32, cpu: &str, spec: &str) -> String {
    controller("Deployment", name, replicas, cpu, spec)
}

/// A node with 2 cpus in a hand-written group.
pub fn node(name: &str, group: &str) -> String {
    format!(
        "{{kind: Node, metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}, fromzero/group: {group}}}}}, \
         status: {{allocatable: {{cpu: 2, memory: 8Gi, pods: 30}}}}}}\n---\n"
    )
}

/// A Running pod of `deployment(app, …)`.
pub fn running(app: &str, number: u32, node: &str, cpu: &str, spec: &str) -> String {
    format!(
        "{{kind: Pod, metadata: {{name: {app}-{number}, labels: {{app: {app}}}, ownerReferences: [{{kind: ReplicaSet, name: {app}-x, \
         controller: true}}]}}, spec: {{nodeName: {node}, containers: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}], {spec}}}}}\n---\n"
    )
}

pub fn budget(app: &str, rule: &str) -> String {
    format!(
        "{{kind: PodDisruptionBudget, metadata: {{name: {app}}}, spec: {{selector: {{matchLabels: {{app: {app}}}}}, {rule}}}}}\n---\n"
    )
}

pub fn priority_class(name: &str, value: i32) -> String {
    format!("{{kind: PriorityClass, metadata: {{name: {name}}}, value: {value}}}\n---\n")
}

pub fn scenario(fields: &str) -> String {
    format!("{{apiVersion: fromzero/v1, kind: Scenario, {fields}}}\n---\n")
}

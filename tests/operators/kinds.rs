//! The table of known kinds.

use serde_json::json;

use super::*;

/// Each kind with a spec and the role that it places. `SELECTOR`, `AFFINITY` and `POD` stand for what asks for the pool.
const KINDS: &[(&str, &str, &str, &str)] = &[
    (
        "ray.io/v1",
        "RayCluster",
        "{workerGroupSpecs: [{groupName: cpu, replicas: 0, maxReplicas: 2, template: POD}]}",
        ":cpu",
    ),
    ("ray.io/v1", "RayJob", "{rayClusterSpec: {headGroupSpec: {template: POD}}}", ":head"),
    ("ray.io/v1", "RayJob", "{rayClusterSpec: {}, submitterPodTemplate: POD}", ":submitter"),
    ("ray.io/v1", "RayCronJob", "{jobTemplate: {rayClusterSpec: {headGroupSpec: {template: POD}}}}", ":head"),
    ("ray.io/v1", "RayService", "{rayClusterConfig: {headGroupSpec: {template: POD}}}", ":head"),
    ("sparkoperator.k8s.io/v1beta2", "SparkApplication", "{driver: {}, executor: {SELECTOR}}", ":executor"),
    ("sparkoperator.k8s.io/v1beta2", "ScheduledSparkApplication", "{template: {SELECTOR, driver: {}}}", ":driver"),
    ("sparkoperator.k8s.io/v1alpha1", "SparkConnect", "{server: {template: POD}}", ":server"),
    ("argoproj.io/v1alpha1", "Workflow", "{SELECTOR, entrypoint: a, templates: [{name: a, script: {}}]}", ":a"),
    ("argoproj.io/v1alpha1", "CronWorkflow", "{workflowSpec: {templates: [{name: a, SELECTOR, container: {}}]}}", ":a"),
    ("tekton.dev/v1", "TaskRun", "{podTemplate: {SELECTOR}, taskSpec: {steps: [{name: s}]}}", ""),
    (
        "tekton.dev/v1",
        "PipelineRun",
        "{taskRunTemplate: {podTemplate: {SELECTOR}}, pipelineSpec: {tasks: [{name: t, taskSpec: {}}]}}",
        ":t",
    ),
    ("actions.github.com/v1alpha1", "AutoscalingRunnerSet", "{minRunners: 0, template: POD}", ""),
    ("actions.summerwind.dev/v1alpha1", "RunnerDeployment", "{template: {spec: {SELECTOR}}}", ""),
    ("actions.summerwind.dev/v1alpha1", "RunnerSet", "{template: {spec: {SELECTOR}}}", ""),
    ("keda.sh/v1alpha1", "ScaledJob", "{maxReplicaCount: 3, jobTargetRef: {template: POD}}", ""),
    ("jobset.x-k8s.io/v1alpha2", "JobSet", "{replicatedJobs: [{name: w, template: {spec: {template: POD}}}]}", ":w"),
    ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "{leaderWorkerTemplate: {workerTemplate: POD}}", ":leader"),
    ("kubeflow.org/v1", "PyTorchJob", "{pytorchReplicaSpecs: {Worker: {replicas: 2, template: POD}}}", ":worker"),
    ("kubeflow.org/v1", "TFJob", "{tfReplicaSpecs: {PS: {template: POD}}}", ":ps"),
    ("kubeflow.org/v1", "XGBoostJob", "{xgbReplicaSpecs: {Master: {template: POD}}}", ":master"),
    ("kubeflow.org/v1", "PaddleJob", "{paddleReplicaSpecs: {Worker: {template: POD}}}", ":worker"),
    ("kubeflow.org/v1", "JAXJob", "{jaxReplicaSpecs: {Worker: {template: POD}}}", ":worker"),
    ("kubeflow.org/v1", "MXJob", "{mxReplicaSpecs: {Server: {template: POD}}}", ":server"),
    ("kubeflow.org/v2beta1", "MPIJob", "{mpiReplicaSpecs: {Launcher: {template: POD}}}", ":launcher"),
    ("kubeflow.org/v1", "Notebook", "{template: POD}", ""),
    (
        "trainer.kubeflow.org/v1alpha1",
        "TrainJob",
        "{runtimeRef: {name: torch}, podTemplateOverrides: [{targetJobs: [{name: node}], spec: {SELECTOR}}]}\n---\n\
         apiVersion: trainer.kubeflow.org/v1alpha1\nkind: ClusterTrainingRuntime\nmetadata: {name: torch}\n\
         spec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: {containers: [{name: node}]}}}}}]}}}",
        ":node",
    ),
    ("batch.volcano.sh/v1alpha1", "Job", "{tasks: [{name: w, replicas: 2, template: POD}]}", ":w"),
    ("monitoring.coreos.com/v1", "Prometheus", "{SELECTOR}", ""),
    ("monitoring.coreos.com/v1alpha1", "PrometheusAgent", "{SELECTOR}", ""),
    ("monitoring.coreos.com/v1", "Alertmanager", "{SELECTOR}", ""),
    ("monitoring.coreos.com/v1", "ThanosRuler", "{SELECTOR}", ""),
    ("kafka.strimzi.io/v1beta2", "Kafka", "{kafka: {replicas: 3, template: {pod: {AFFINITY}}}}", ":kafka"),
    ("kafka.strimzi.io/v1", "KafkaNodePool", "{replicas: 3, template: {pod: {AFFINITY}}}", ""),
    ("kafka.strimzi.io/v1", "KafkaConnect", "{template: {pod: {AFFINITY}}}", ""),
    ("kafka.strimzi.io/v1", "KafkaMirrorMaker2", "{template: {pod: {AFFINITY}}}", ""),
    ("kafka.strimzi.io/v1", "KafkaBridge", "{template: {pod: {AFFINITY}}}", ""),
    ("postgresql.cnpg.io/v1", "Cluster", "{instances: 3, affinity: {SELECTOR}}", ""),
    ("postgresql.cnpg.io/v1", "Pooler", "{template: {spec: {SELECTOR, containers: []}}}", ""),
    (
        "elasticsearch.k8s.elastic.co/v1",
        "Elasticsearch",
        "{nodeSets: [{name: hot, count: 1, podTemplate: {spec: {SELECTOR}}}]}",
        ":hot",
    ),
    ("kibana.k8s.elastic.co/v1", "Kibana", "{count: 1, podTemplate: {spec: {SELECTOR}}}", ""),
    ("apm.k8s.elastic.co/v1", "ApmServer", "{count: 1, podTemplate: {spec: {SELECTOR}}}", ""),
    ("logstash.k8s.elastic.co/v1alpha1", "Logstash", "{count: 1, podTemplate: {spec: {SELECTOR}}}", ""),
    ("serving.knative.dev/v1", "Service", "{template: POD}", ""),
    ("serving.knative.dev/v1", "Configuration", "{template: POD}", ""),
];

/// What asks for the pool gets a line of its own.
fn filled(spec: &str) -> String {
    let affinity = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
                    [{matchExpressions: [{key: pool, operator: In, values: [batch]}]}]}}}";
    let spec = spec.replace("POD", &format!("{{spec: {{SELECTOR, {MAIN}}}}}"));
    spec.replace("SELECTOR", &format!("\n  {SELECTOR}\n  ")).replace("AFFINITY", &format!("\n  {affinity}\n  "))
}

#[test]
fn each_kind_is_caught_without_the_tag_and_passes_with_it() {
    for (version, kind, spec, role) in KINDS {
        let text = resource(version, kind, &filled(spec));
        let untagged = cluster("", &text);
        assert_eq!(brief(&untagged), [format!("error no-scale-up default/app{role}")], "{kind}");
        let finding = &problems(&untagged)[0];
        assert!(finding["kind"] == *kind && blamed(finding, &text).contains("batch"), "{finding}");
        let tagged = cluster(TAG, &text);
        assert_eq!((problems(&tagged), gaps(&tagged)), (vec![], json!([])), "{kind}");
    }
}

#[test]
fn each_role_has_its_own_count() {
    for (version, kind, spec, wanted) in [
        (
            "ray.io/v1",
            "RayCluster",
            "{headGroupSpec: {template: POD}, workerGroupSpecs: [{groupName: a, replicas: 2, numOfHosts: 4, template: POD}, \
             {groupName: b, minReplicas: 3, template: POD}, {groupName: c, replicas: 9, maxReplicas: 2, template: POD}, \
             {groupName: d, replicas: 1, suspend: true, template: POD}]}",
            json!({"default/app:head": 1, "default/app:a": 8, "default/app:b": 3, "default/app:c": 2}),
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            "{replicas: 2, leaderWorkerTemplate: {size: 4, workerTemplate: POD}}",
            json!({"default/app:leader": 2, "default/app:worker": 6}),
        ),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            "{replicatedJobs: [{name: w, replicas: 2, template: {spec: {parallelism: 50, completions: 3, template: POD}}}]}",
            json!({"default/app:w": 6}),
        ),
        ("monitoring.coreos.com/v1", "Prometheus", "{replicas: 2, shards: 3}", json!({"default/app": 6})),
    ] {
        assert_eq!(pending(&cluster(TAG, &resource(version, kind, &filled(spec)))), wanted);
    }
}

#[test]
fn a_train_job_sizes_its_runtimes_jobs() {
    let job = |name: &str, step: &str| {
        let labels = format!("{{trainer.kubeflow.org/trainjob-ancestor-step: {step}}}");
        let pod = "{containers: [{name: node, resources: {limits: {cpu: 1}}}]}";
        format!("{{name: {name}, template: {{metadata: {{labels: {labels}}}, spec: {{template: {{spec: {pod}}}}}}}}}")
    };
    let mpi = format!("{}, {}", job("launcher", "trainer"), job("node", "none"));
    for (policy, jobs, wanted) in [
        ("torch: {}", job("node", "trainer"), json!({"default/app:node": 4})),
        ("mpi: {}", mpi.clone(), json!({"default/app:launcher": 1, "default/app:node": 4})),
        ("mpi: {runLauncherAsNode: true}", mpi, json!({"default/app:launcher": 1, "default/app:node": 3})),
    ] {
        let runtime =
            format!("{{mlPolicy: {{numNodes: 1, {policy}}}, template: {{spec: {{replicatedJobs: [{jobs}]}}}}}}");
        let text = resource("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", &runtime)
            + &resource(
                "trainer.kubeflow.org/v1alpha1",
                "TrainJob",
                "{runtimeRef: {name: app}, trainer: {numNodes: 4}}",
            );
        assert_eq!(pending(&cluster(TAG, &text)), wanted, "{policy}");
    }
}

#[test]
fn a_rack_or_a_zone_is_a_label_that_nodes_must_have() {
    let kafka = |roles: &str| {
        let pool = resource("kafka.strimzi.io/v1", "KafkaNodePool", &format!("{{replicas: 1, roles: [{roles}]}}"));
        pool.replace("name: app", "name: app, labels: {strimzi.io/cluster: app}")
            + &resource("kafka.strimzi.io/v1", "Kafka", "{kafka: {rack: {\n  topologyKey: pool}}}")
    };
    let elastic = "{nodeSets: [{name: hot, count: 1, zoneAwareness: {\n  topologyKey: pool, zones: [batch]}}]}";
    for text in [
        kafka("broker"),
        resource("kafka.strimzi.io/v1", "KafkaConnect", "{rack: {\n  topologyKey: pool}}"),
        resource("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", elastic),
    ] {
        let found = problems(&cluster("", &text));
        assert!(found[0]["rule"] == "no-scale-up" && blamed(&found[0], &text).contains("topologyKey"), "{found:?}");
        assert!(problems(&cluster(TAG, &text)).is_empty(), "{text}");
    }
    assert!(brief(&cluster("", &kafka("controller"))).is_empty());
}

#[test]
fn an_alertmanagers_limit_is_not_its_request() {
    let with = |side: &str| {
        let spec = format!("{{resources: {{{side}: {{memory: 99Gi}}}}}}");
        brief(&cluster(TAG, &resource("monitoring.coreos.com/v1", "Alertmanager", &spec)))
    };
    assert!(with("limits").is_empty());
    assert_eq!(with("requests"), ["error unschedulable default/app"]);
}

#[test]
fn an_operators_maximum_counts() {
    let scaler = "{template: {spec: {SELECTOR, resources: {requests: {cpu: 6}}}}}\n---\napiVersion: actions.summerwind.dev/v1alpha1\n\
                  kind: HorizontalRunnerAutoscaler\nmetadata: {name: h}\nspec: {scaleTargetRef: {name: app}, maxReplicas: 900}";
    for (version, kind, spec) in [
        ("actions.github.com/v1alpha1", "AutoscalingRunnerSet", "{maxRunners: 900, template: POD}"),
        ("actions.summerwind.dev/v1alpha1", "RunnerDeployment", scaler),
        ("ray.io/v1", "RayCluster", "{workerGroupSpecs: [{groupName: a, maxReplicas: 900, template: POD}]}"),
        (
            "sparkoperator.k8s.io/v1beta2",
            "SparkApplication",
            "{executor: {SELECTOR}, dynamicAllocation: {enabled: true, maxExecutors: 900}}",
        ),
    ] {
        let text = resource(version, kind, &filled(spec));
        let found = problems(&cluster(TAG, &text));
        assert!(found.len() == 1 && found[0]["rule"] == "exceeds-max-size", "{kind}: {found:?}");
        assert!(blamed(&found[0], &text).contains("900"), "{kind}");
    }
}

#[test]
fn spark_adds_its_overhead() {
    for (spec, wanted) in [
        ("type: Scala, executor: {memory: 40g}", "45056Mi"),
        ("type: Python, executor: {memory: 40g}", "57344Mi"),
        ("type: Python, memoryOverheadFactor: '0.25', executor: {memory: 40g}", "51200Mi"),
        ("type: Scala, executor: {memory: 40G, memoryOverhead: '1024'}", "41984Mi"),
        (
            "type: Python, executor: {}, sparkConf: {spark.executor.memory: 640m, spark.executor.pyspark.memory: 40g}",
            "41984Mi",
        ),
    ] {
        let folder =
            cluster(TAG, &resource("sparkoperator.k8s.io/v1beta2", "SparkApplication", &format!("{{{spec}}}")));
        let found = problems(&folder)[0].to_string();
        assert!(found.contains(&format!("memory: needs {wanted}")), "{spec}: {found}");
    }
    let wrong = cluster(TAG, &resource("sparkoperator.k8s.io/v1beta2", "SparkApplication", "{driver: {memory: 4Gi}}"));
    let done = wrong.run("check", &[]);
    assert!(done.status == 2 && done.err.contains("Spark's units") && done.err.contains("app.yaml:5"), "{}", done.err);
}

#[test]
fn a_step_is_placed_by_its_template_then_its_caller_then_its_workflow() {
    let spec = "{entrypoint: all, nodeSelector: {pool: none}, templates: [\
        {name: all, SELECTOR, steps: [[{name: x, template: inherits}, {name: y, template: own}, {name: z, template: patched}]]}, \
        {name: inherits, container: {}}, {name: own, nodeSelector: {pool: other}, container: {}}, {name: unused, container: {}}, \
        {name: patched, container: {}, podSpecPatch: '{\"containers\": [{\"name\": \"main\", \"resources\": {\"limits\": {\"cpu\": 99}}}]}'}]}";
    let folder = cluster(TAG, &resource("argoproj.io/v1alpha1", "Workflow", &filled(spec)));
    assert_eq!(brief(&folder), ["error unschedulable default/app:own", "error unschedulable default/app:patched"]);
}

#[test]
fn a_workflow_runs_the_template_that_it_refers_to() {
    let template = "{entrypoint: a, nodeSelector: {pool: none}, templates: [{name: a, container: {}}]}";
    let template = resource("argoproj.io/v1alpha1", "WorkflowTemplate", template).replace("name: app", "name: shared");
    let cron = filled("{workflowSpec: {SELECTOR, workflowTemplateRef: {name: shared}}}");
    let cron = resource("argoproj.io/v1alpha1", "CronWorkflow", &cron);
    assert_eq!(brief(&cluster("", &format!("{template}{cron}"))), ["error no-scale-up default/app:a"]);
    let tagged = cluster(TAG, &format!("{template}{cron}"));
    assert_eq!((problems(&tagged), gaps(&tagged)), (vec![], json!([])));
    assert_eq!(gaps(&cluster(TAG, &cron)), json!(["template-reference"]));
}

#[test]
fn what_is_known_only_at_run_time_is_a_gap() {
    for (version, kind, spec, cause) in [
        (
            "argoproj.io/v1alpha1",
            "Workflow",
            "{templates: [{name: a, container: {}, podSpecPatch: '{{inputs.parameters.p}}'}]}",
            "parameter",
        ),
        (
            "argoproj.io/v1alpha1",
            "Workflow",
            "{templates: [{name: a, container: {}, nodeSelector: {pool: '{{item}}'}}]}",
            "parameter",
        ),
        (
            "argoproj.io/v1alpha1",
            "Workflow",
            "{templates: [{name: a, dag: {tasks: [{templateRef: {name: b}}]}}]}",
            "template-reference",
        ),
        ("tekton.dev/v1", "PipelineRun", "{pipelineRef: {name: absent}}", "absent-referent"),
        ("kafka.strimzi.io/v1", "KafkaNodePool", "{replicas: 1}", "absent-referent"),
        ("ray.io/v1", "RayCluster", "{}", "operator-pods"),
    ] {
        let folder = cluster(TAG, &resource(version, kind, spec));
        assert_eq!((problems(&folder), gaps(&folder)), (vec![], json!([cause])), "{spec}");
    }
}

#[test]
fn claims_and_anti_affinity_are_judged() {
    let class = "---\napiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: gp3}\n\
                 provisioner: ebs.csi.aws.com\nvolumeBindingMode: WaitForFirstConsumer\n";
    let postgres = |spec: &str| resource("postgresql.cnpg.io/v1", "Cluster", &filled(spec)) + class;
    let folder =
        cluster(TAG, &postgres("{instances: 3, storage: {size: 1Gi, storageClass: gp3}, affinity: {SELECTOR}}"));
    folder.write("groups.yaml", format!("{BATCH}{TAG}").replace("[us-east-1a]", "[us-east-1a, us-east-1b]"));
    assert!(brief(&folder)[0].contains("multi-zone-volume"), "{:?}", brief(&folder));
    let apart = postgres(
        "{instances: 3, affinity: {SELECTOR, podAntiAffinityType: required, topologyKey: topology.kubernetes.io/zone}}",
    );
    assert!(brief(&cluster(TAG, &apart))[0].contains("replicas-pending"));
}

#[test]
fn pods_in_a_dump_are_not_made_twice() {
    let ray = resource(
        "ray.io/v1",
        "RayCluster",
        &filled("{workerGroupSpecs: [{groupName: a, replicas: 2, template: POD}]}"),
    );
    let pod = |name: &str, labels: &str| {
        format!(
            "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}, labels: {{{labels}}}, ownerReferences: [{{apiVersion: ray.io/v1, \
             kind: RayCluster, name: app, controller: true}}]}}\nspec: {{{MAIN}}}\nstatus: {{phase: Pending}}\n"
        )
    };
    let total = |objects: String| {
        pending(&cluster(TAG, &objects)).as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>()
    };
    let labels = "ray.io/cluster: app, ray.io/node-type: worker, ray.io/group: a";
    assert_eq!(total(format!("{ray}{}{}", pod("x", labels), pod("y", labels))), 2);
    assert_eq!(total(format!("{ray}{}{}", pod("x", ""), pod("y", ""))), 2);
    // A manifest asks for the rest, and a resource from the cluster has what it has.
    assert_eq!(total(format!("{ray}{}", pod("x", labels))), 2);
    assert_eq!(total(format!("{}{}", ray.replace("{name: app}", "{name: app, uid: u}"), pod("x", labels))), 1);

    let finished = resource(
        "argoproj.io/v1alpha1",
        "Workflow",
        "{templates: [{name: a, container: {}}]}\nstatus: {phase: Succeeded}",
    );
    assert_eq!(total(finished), 0);
}

#[test]
fn scale_down_goes_by_the_controller_that_owns_the_pod() {
    for (version, kind, spec, owner) in [
        ("ray.io/v1", "RayJob", "{rayClusterSpec: {headGroupSpec: {template: POD}}}", Some("RayCluster")),
        ("actions.github.com/v1alpha1", "AutoscalingRunnerSet", "{template: POD}", Some("EphemeralRunner")),
        ("monitoring.coreos.com/v1", "Prometheus", "{}", None),
        ("serving.knative.dev/v1", "Service", "{template: POD}", None),
    ] {
        let findings = cluster(TAG, &resource(version, kind, &filled(spec))).json("check", &[])["findings"].to_string();
        assert_eq!(findings.contains("NotReplicated"), owner.is_some(), "{kind}");
        assert!(owner.is_none_or(|owner| findings.contains(&format!("its controller is a {owner}"))), "{findings}");
    }
}

#[test]
fn the_config_adds_kinds_in_the_same_form() {
    let farm = resource("example.com/v1", "Farm", &filled("{shifts: [{title: night, size: 3, where: {SELECTOR}}]}"));
    let folder = cluster("", &farm);
    assert_eq!(gaps(&folder), json!(["operator-pods"]));
    let config = "[[kinds]]\ngroup = \"example.com\"\nkind = \"Farm\"\n\n[[kinds.roles]]\nat = \"shifts.*\"\nname = \"{title}\"\n\
                  placement = \"where\"\nreplicas = \"size\"\n";
    folder.write("fromzero.toml", config);
    assert_eq!((brief(&folder), gaps(&folder)), (vec!["error no-scale-up default/app:night".to_owned()], json!([])));
    assert!(folder.json("check", &[])["findings"].to_string().contains("spec.shifts[0].where.nodeSelector.pool"));
    folder.write("fromzero.toml", config.replace("placement", "placment"));
    let done = folder.run("check", &[]);
    assert!(done.status == 2 && done.err.contains("placment"), "{}", done.err);
}

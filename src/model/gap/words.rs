//! What each cause is called, why it leaves something unjudged, and the step that settles it.

use super::{Catalogue, Cause};
use crate::model::group::Unknown;
use crate::model::words::counted;
use crate::source::Sym;

pub struct Words {
    /// Stable, for programs.
    pub id: &'static str,
    pub why: String,
    /// The one step that would settle it.
    pub step: String,
}

impl Cause {
    pub fn words(self) -> Words {
        let words = |id, why: &str, step: &str| Words { id, why: why.to_owned(), step: step.to_owned() };
        match self {
            Self::NotUnderstood => words(
                "not-understood",
                "not in a format that fromzero reads",
                "give manifests, or save the reply as JSON (kubectl get -o json, aws --output json)",
            ),
            Self::IgnoredFile => {
                words("ignored-file", "listed in an ignore file, and not read", "name it on the command line")
            }
            Self::HiddenFolder { .. } => words(
                "hidden-folder",
                "a hidden folder with workloads or node groups in it, which was not entered",
                "name it on the command line, or list it under exclude in fromzero.toml",
            ),
            Self::EncryptedFile => words(
                "encrypted-file",
                "it is encrypted, so what it sets is unknown",
                "check a copy of the repository in which it is decrypted",
            ),
            Self::BrokenFile => words(
                "broken-file",
                "it has an error, so none of it was read",
                "mend it, or list it under exclude in fromzero.toml",
            ),
            Self::Template => words(
                "template",
                "a template, which cannot be read until it is filled in",
                "give what is made from it, or list it under exclude in fromzero.toml",
            ),
            Self::TemplateOfGroups => words(
                "template",
                "a template that may define node groups, which cannot be read until it is filled in",
                "give what is made from it, or list it under exclude in fromzero.toml",
            ),
            Self::Patch => words("patch", "a patch, not a whole manifest", "give the manifest with the patch applied"),
            Self::ChartValues => words(
                "chart-values",
                "values for a chart, and the pods that it makes from them are not in the input",
                "add the output of helm template with these values, or list the file under exclude in fromzero.toml",
            ),
            Self::Redefined => words(
                "redefined",
                "another folder defines it differently, and only that definition was judged",
                "check each folder on its own, or give each its cluster in fromzero.toml",
            ),
            Self::NeedsRender => words("needs-render", "what it makes was not rendered", "add --render"),
            Self::RenderFailed => words(
                "render-failed",
                "helm or kustomize refused it, as a warning says",
                "run helm dependency build, give its values under [[charts]] in fromzero.toml, or list it under exclude",
            ),
            Self::RemoteBase => words(
                "remote-base",
                "it builds on a remote base or a chart, and fromzero fetches nothing",
                "build it yourself, and add the output of kustomize build",
            ),
            Self::IncompleteOverlay => words(
                "incomplete-overlay",
                "a file or folder that it names is missing, or a kustomization in it does not parse",
                "run kustomize build on it, which says what is wrong",
            ),
            Self::Recording => words("recording", "a recording, which only replay reads", "give it to fromzero replay"),
            Self::NotARecording => words(
                "not-a-recording",
                "not a recording in a form that fromzero reads",
                "give the autoscaler's log, or the output of: kubectl get events -A -o json",
            ),
            Self::UnreadEntries => words(
                "unread-entries",
                "some of it, from here on, was not understood and may tell more",
                "read that part yourself, or give it whole and as it was printed",
            ),
            Self::RunTogether => words(
                "run-together",
                "objects run together here, and only the last was read",
                "put a --- line between them, or start each item of a list with a dash",
            ),
            Self::DescribedPod => words(
                "described-pod",
                "kubectl describe does not show a pod's affinity",
                "add its manifest, or the output of: kubectl get pod NAME -o yaml",
            ),
            Self::DescribedNode => words(
                "described-node",
                "kubectl describe shows only the names and requests of a node's pods, so their controllers are guessed",
                "add the output of: kubectl get pods -A -o json",
            ),
            Self::MorePages => words(
                "more-pages",
                "one page of a longer reply, so the rest is missing",
                "fetch it again with no limit on the number of items",
            ),
            Self::NotRendered => words(
                "not-rendered",
                "the manifests that it installs are not in the input",
                "add them, as helm template or kustomize build prints them",
            ),
            Self::OperatorPods => words(
                "operator-pods",
                "an operator makes its pods, and they are not in the input",
                "add the output of: kubectl get pods,deployments,statefulsets -A -o json",
            ),
            Self::TemplateReference => words(
                "template-reference",
                "it runs a template from another resource, and those pods are not judged with its own settings",
                "write the template into the workflow, or add the output of: kubectl get pods -A -o json",
            ),
            Self::TerraformWorkload => words(
                "terraform-workload",
                "Terraform puts it in the cluster, and the pods that it may make are not read",
                "add its manifest, or the output of: kubectl get deployments,statefulsets,daemonsets,cronjobs -A -o json",
            ),
            Self::UnreadGroups => words(
                "unread-groups",
                "it defines node groups in a form that fromzero does not read",
                "give the cloud's reply or NodeGroup documents for them, and ignore this entry in fromzero.toml",
            ),
            Self::Mutation => words(
                "mutation",
                "admission changes where pods may run by it, and they were judged without that",
                "write the change into the manifests or judge a dump of the pods, and ignore this entry in fromzero.toml",
            ),
            Self::PlanStopped => words(
                "plan-stopped",
                "planning stopped at an error, so groups may be missing",
                "mend the error and plan again",
            ),
            Self::TerraformSource => words(
                "terraform-source",
                "it makes no node group with the variables that it was given",
                "give its variables with --var-file, or add its plan or state",
            ),
            Self::ModuleSource => words(
                "module-source",
                "it could make node groups, and its source is not here",
                "run: terraform init -backend=false",
            ),
            Self::ModuleOfWorkloads => words(
                "module-source",
                "it could install workloads, and its source is not here",
                "run: terraform init -backend=false",
            ),
            Self::UnitSource => words(
                "unit-source",
                "it could make node groups, and its module's source is not here",
                "add the output of: terragrunt show -json",
            ),
            Self::UnitBlock(kind) => words(
                "unit-block",
                &format!("a {kind} block may add groups or set variables, and what it gives is unknown"),
                "add the output of: terragrunt show -json",
            ),
            Self::DeclaredTwice => words(
                "declared-twice",
                "its module declares it more than once, which Terraform refuses, and later values replaced earlier ones",
                "rename or remove one of the declarations",
            ),
            Self::OnlyInSource => words(
                "only-in-source",
                "the source declares it, and the plan or state, which wins, does not",
                "add a new plan, or list the old file under exclude in fromzero.toml",
            ),
            Self::UnknownCount => words(
                "unknown-count",
                "its count or for_each is unknown, so groups may be missing",
                "give the variables with --var-file or --var, or add the plan or state",
            ),
            Self::UnloadedVariables => words(
                "unloaded-variables",
                "Terraform does not load it unasked, so the groups were judged without its values",
                "name the file that is deployed with --var-file",
            ),
            Self::InvalidHcl(expected) => words(
                "invalid-hcl",
                &format!("not valid HCL (expected {expected}), so what it declares is unknown"),
                "mend it; terraform validate says more",
            ),
            Self::UnknownHelmValues => words(
                "unknown-helm-values",
                "some of the autoscaler's Helm values are unknown, so flags may be missing",
                "give them after --",
            ),
            Self::NewerAutoscaler { newest_minor } => words(
                "newer-autoscaler",
                &format!("it is newer than any that fromzero knows, and is taken to behave as 1.{newest_minor} does"),
                &format!("update fromzero, or accept that with --ca-version 1.{newest_minor}"),
            ),
            Self::UnmodelledFlag => words(
                "unmodelled-flag",
                "it can change what the autoscaler does, and the verdicts are those without it",
                "see in the autoscaler's FAQ whether it bears on your pods",
            ),
            Self::NoGroups => words(
                "no-groups",
                "the input has no node groups",
                "add their Terraform, eksctl, kops or Cluster API files, or the output of aws autoscaling \
                 describe-auto-scaling-groups, az aks show or gcloud container clusters describe",
            ),
            Self::UndefinedGroup(listing) => words(
                "undefined-group",
                "the recordings name it, and the input does not define it",
                &listing.map_or("add its definition to the input".to_owned(), |it| format!("add the output of: {it}")),
            ),
            Self::NoPriorities => words(
                "no-priorities",
                "its ConfigMap is not in the input, so it keeps every group",
                "add the output of: kubectl get configmap cluster-autoscaler-priority-expander -n kube-system -o json",
            ),
            Self::OnlyDaemonPods => words(
                "only-daemon-pods",
                "only its pods are in the input, so new nodes are judged without them",
                "add the output of: kubectl get daemonsets -A -o json",
            ),
            Self::NoNamespaces => words(
                "no-namespaces",
                "it goes by labels, but no Namespace is in the input, so namespaces are taken to have none",
                "add the output of: kubectl get namespaces -o json",
            ),
            Self::NoPriorityClass => words(
                "no-priority-class",
                "it is not in the input, so its pods are given priority 0",
                "add the output of: kubectl get priorityclasses -o json",
            ),
            Self::NoNodes { pods } => words(
                "no-nodes",
                &format!(
                    "the input lacks the nodes of {}, which take up no room anywhere",
                    counted(pods, "running pod")
                ),
                "add the output of: kubectl get nodes -o json",
            ),
            Self::GroupFact(fact, supply) => {
                let why = match fact {
                    Unknown::Tags => "the input does not show its tags, so its template may lack some",
                    Unknown::InstanceTypes => "the input does not show its instance type, so any pod is taken to fit",
                    Unknown::Labels => "the input does not show its nodes' labels, so its tags are trusted",
                    Unknown::Taints => "the input does not show its nodes' taints, so its tags are trusted",
                    Unknown::Zones => "the input does not show its zones, so its nodes have no zone label",
                };
                words("group-fact", why, &supply.step(fact))
            }
            Self::ManagedGroup(supply) => {
                words("managed-group", "the input does not show its managed node group", &supply.step(Unknown::Labels))
            }
            Self::AssumedSizes { min, max } => words(
                "assumed-sizes",
                &format!("the input does not show its sizes, so {min} to {max} is assumed"),
                "add a NodeGroup document of the group's name with its min and max",
            ),
            Self::OnlyTagged => words(
                "only-tagged",
                "the input tags it for the autoscaler, and does not define it",
                "add the output of: aws autoscaling describe-auto-scaling-groups",
            ),
            Self::InstanceType(name, catalogue) => words(
                "instance-type",
                &format!("instance type {name} is not in fromzero's table"),
                &catalogue.step(name),
            ),
            Self::NodeSetting(name) => words(
                "node-setting",
                &format!("{name} shapes its nodes, and is not modelled"),
                "add one of its nodes, from: kubectl get nodes -o json",
            ),
            Self::Hindrance(name) => words(
                "node-setting",
                &format!("{name} can keep a pod that fits from running, and is not modelled"),
                "try the pods on a node of the group, and judge a copy without the setting",
            ),
            Self::RefusedLabel(key) => words(
                "refused-label",
                &format!("its nodes are taken to join, but their kubelet exits on the label {key}"),
                "use a valid label, under node.kubernetes.io/ or a domain of your own",
            ),
            Self::LaunchSuspended => words(
                "launch-suspended",
                "its machines are taken to start, but its Launch process is suspended",
                "resume the Launch process",
            ),
            Self::SizeUnit => words(
                "size-unit",
                "its sizes are taken for nodes, but they count weights, cpus or memory",
                "give the sizes in nodes, with no weights",
            ),
            Self::NodeFact(supply) => words(
                "node-fact",
                "it turns on a label, taint or resource of a node that the input does not show",
                &supply
                    .map_or("add the output of: kubectl get nodes -o json".to_owned(), |it| it.step(Unknown::Labels)),
            ),
            Self::Scheduler(name) => words(
                "scheduler",
                &format!("scheduler \"{name}\" is not modelled"),
                "if it filters nodes as the default scheduler does, judge a copy without schedulerName",
            ),
            Self::ResourceClaims => words(
                "resource-claims",
                "resource claims are not modelled for autoscalers before 1.35",
                "pass --ca-version 1.35, or judge a copy that requests the devices as an extended resource",
            ),
            Self::DeviceFeature => words(
                "device-feature",
                "its claim, a selector or a device that it may get uses a feature that is not modelled",
                "judge a copy whose claim asks for a class and a count, with selectors on attributes and capacity",
            ),
            Self::Devices => words(
                "devices",
                "it claims devices, and the input does not show which a node has",
                "while the group has a node, add the output of: kubectl get nodes,resourceslices,deviceclasses -o json",
            ),
            Self::AbsentReferent(what) => words(
                "absent-referent",
                &format!("the {what} that it refers to is not in the input, and may change its pods"),
                &format!("add the {what}"),
            ),
            Self::Parameter => words(
                "parameter",
                "part of its pod comes from a parameter, and is known only when it runs",
                "judge a copy with the parameter filled in",
            ),
            Self::NoFlavor => words(
                "no-flavor",
                "no flavor of its ClusterQueue suits it, so Kueue may never let its pods start",
                "give the queue a flavor whose labels, taints and quota suit it",
            ),
            Self::RuntimeClass(name) => words(
                "runtime-class",
                &format!("RuntimeClass \"{name}\" is not in the input; it may add overhead and a node selector"),
                "add the output of: kubectl get runtimeclass -o json",
            ),
            Self::SchedulingGate(gate) => words(
                "scheduling-gate",
                &format!("scheduling gate \"{gate}\" holds it back, and whatever lifts the gate may change the pod"),
                "give the pod as it is once the gate is lifted",
            ),
            Self::Storage => words(
                "storage",
                "a claim, volume or StorageClass that it uses is not in the input",
                "add the output of: kubectl get pvc,pv,storageclass -A -o json",
            ),
            Self::ImmediateBinding(class) => words(
                "immediate-binding",
                &format!("StorageClass {class} binds at once, so a volume may be made in any zone"),
                "give the class volumeBindingMode: WaitForFirstConsumer, or add the volume once it exists",
            ),
            Self::OtherPods => words(
                "other-pods",
                "it depends on where other pods land",
                "run fromzero simulate --cold, which places them",
            ),
            Self::AssumedDaemons => words(
                "assumed-daemons",
                "it fits only without the DaemonSets that were assumed",
                "add the output of: kubectl get daemonsets -A -o json",
            ),
            Self::UnseenGroup => words(
                "unseen-group",
                "its node is of no group in the input",
                "add its node group to the input, or declare its nodes under [[nodes]] in fromzero.toml",
            ),
            Self::TiedToNode => words(
                "tied-to-node",
                "it is tied to a node by name, and no new node has that name",
                "add the output of: kubectl get nodes -o json",
            ),
            Self::LeftOutOfScenario => {
                words("left-out-of-scenario", "the scenario leaves it out", "write it into the scenario by hand")
            }
        }
    }
}

impl Catalogue {
    fn step(self, name: Sym) -> String {
        match self {
            Self::InstanceTypes => {
                format!("add the output of: aws ec2 describe-instance-types --instance-types {name}")
            }
            Self::MachineTypes => {
                format!("add the output of: gcloud compute machine-types describe {name} --format json")
            }
            Self::VmSkus => format!("add the output of: az vm list-skus --size {name} --output json"),
            Self::Annotations => "give the group capacity annotations for its cpu and memory".to_owned(),
        }
    }
}

//! Objects that only `check` reads: what scales a workload, what else gives pods their nodes, and what the autoscaler
//! is allowed to do.

mod auto_provisioning;

pub mod access;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use crate::model::group::Sourced;
use crate::model::labels::Labels;
use crate::model::pod::{PodClass, SAFE_TO_EVICT};
use crate::model::selector::Requirement;
use crate::model::taint::Taint;
use crate::model::workload::{Id, Kind};
use crate::source::lenient::{Flag, Int, List};
use crate::source::{Doc, Error, Fields, Result, Sym};

/// What KEDA scales to where a ScaledObject names no maximum.
const KEDA_DEFAULT_MAX: u32 = 100;

#[derive(Clone)]
pub enum Surrounding {
    /// A HorizontalPodAutoscaler, a HorizontalRunnerAutoscaler or a KEDA ScaledObject.
    Scaler {
        target: (Kind, Id),
        most: Sourced<u32>,
    },
    /// `safe-to-evict` among a controller's own labels, or on a CronJob's job template.
    StrayMark {
        target: (Kind, Id),
        value: Sourced<Sym>,
    },
    Providers(Providers),
    Access(access::Access),
}

/// Sources of nodes other than node groups.
#[derive(Clone, Default)]
pub struct Providers {
    pub pools: Vec<Pool>,
    pub fargate: Vec<FargateSelector>,
    /// GKE makes a pool for a pod that fits none.
    pub is_auto_provisioned: bool,
}

impl Providers {
    pub fn is_empty(&self) -> bool {
        self.pools.is_empty() && self.fargate.is_empty() && !self.is_auto_provisioned
    }

    /// Takes the values of a cluster or a Fargate profile in Terraform.
    pub fn add_resource(&mut self, values: &Fields<'_>) -> Result<()> {
        auto_provisioning::read(self, values);
        add_selectors(self, values, "selector")?;
        add_auto_mode(self, items(values, "compute_config")?.pop(), "node_pools")
    }
}

/// A Karpenter NodePool or Provisioner, EKS Auto Mode, or nodes that the config file declares.
#[derive(Clone, Default)]
pub struct Pool {
    /// What its nodes' labels satisfy.
    pub labels: Vec<Requirement>,
    pub taints: Vec<Taint>,
}

#[derive(Clone)]
pub struct FargateSelector {
    namespace: GlobMatcher,
    labels: Vec<(GlobMatcher, GlobMatcher)>,
}

impl FargateSelector {
    pub fn matches(&self, pod: &PodClass) -> bool {
        let has = |(key, value): &(GlobMatcher, GlobMatcher)| {
            pod.labels.iter().any(|label| key.is_match(&*label.0) && value.is_match(&*label.1))
        };
        self.namespace.is_match(&*pod.namespace) && self.labels.iter().all(has)
    }
}

/// None for any other document. `namespace` is for objects that name none.
pub fn read(fields: &Fields<'_>, kind: Option<Sym>, namespace: Sym) -> Result<Option<Surrounding>> {
    if let Some(access) = access::read(fields, kind) {
        return Ok(Some(Surrounding::Access(access)));
    }
    let api = fields.text("apiVersion").unwrap_or_default();
    let mut found = Providers::default();
    match kind.map(Sym::as_str) {
        Some("HorizontalPodAutoscaler") => return scaler(fields, namespace, "maxReplicas", None),
        Some("HorizontalRunnerAutoscaler") => return scaler(fields, namespace, "maxReplicas", None),
        Some("ScaledObject") => return scaler(fields, namespace, "maxReplicaCount", Some(KEDA_DEFAULT_MAX)),
        Some(kind @ ("Deployment" | "StatefulSet" | "Job" | "CronJob")) => {
            return Ok(stray_mark(fields, Kind::named(kind), namespace));
        }
        Some("NodePool") if api.starts_with("karpenter.sh/") => {
            found.pools.push(pool(fields, "spec.template.metadata.labels", "spec.template.spec")?);
        }
        Some("Provisioner") if api.starts_with("karpenter.sh/") => {
            found.pools.push(pool(fields, "spec.labels", "spec")?)
        }
        Some("ClusterConfig") if api.starts_with("eksctl.io/") => {
            for profile in items(fields, "fargateProfiles")? {
                add_selectors(&mut found, &profile.fields()?, "selectors")?;
            }
            add_auto_mode(&mut found, fields.descend("autoModeConfig"), "nodePools")?;
        }
        // Azure's API gives a cluster a kind.
        Some("Base" | "Automatic") => auto_provisioning::read(&mut found, fields),
        Some(_) => {}
        None => {
            if let Some(profile) = fields.get("fargateProfile").filter(Doc::is_object) {
                add_selectors(&mut found, &profile.fields()?, "selectors")?;
            }
            add_auto_mode(&mut found, fields.descend("cluster.computeConfig"), "nodePools")?;
            // Helm values have such keys too.
            if ["nodePools", "selfLink", "locations", "location"].iter().any(|key| fields.has(key)) {
                auto_provisioning::read(&mut found, fields);
            }
            if fields.has("terraform_version") {
                add_terraform(&mut found, fields)?;
            }
        }
    }
    Ok(if found.is_empty() { None } else { Some(Surrounding::Providers(found)) })
}

fn parse<'a, T: Deserialize<'a> + Default>(fields: &Fields<'a>, dotted: &str) -> Result<T> {
    fields.descend(dotted).map_or_else(|| Ok(T::default()), |doc| doc.parse())
}

fn items<'a>(fields: &Fields<'a>, dotted: &str) -> Result<Vec<Doc<'a>>> {
    fields.descend(dotted).map_or(Ok(Vec::new()), |list| list.items())
}

fn id_in(fields: &Fields<'_>, name: Sym, namespace: Sym) -> Id {
    let own = parse::<Sym>(fields, "metadata.namespace").ok().and_then(Sym::non_empty);
    Id { namespace: own.or(namespace.non_empty()).unwrap_or_else(|| "default".into()), name }
}

fn scaler(fields: &Fields<'_>, namespace: Sym, key: &str, default: Option<u32>) -> Result<Option<Surrounding>> {
    let is_for_runners = fields.text("kind").is_some_and(|kind| kind == "HorizontalRunnerAutoscaler");
    let usual = if is_for_runners { Kind::named("RunnerDeployment") } else { Kind::Deployment };
    let kind = parse::<Sym>(fields, "spec.scaleTargetRef.kind")?.non_empty().map_or(usual, |kind| Kind::named(&kind));
    let name: Sym = parse(fields, "spec.scaleTargetRef.name")?;
    // A kustomize patch leaves the whole reference out, and is no fault.
    if name.is_empty() && fields.descend("spec.scaleTargetRef").is_some() {
        return Err(Error::at(&fields.origin.keys("spec.scaleTargetRef"), "this scaleTargetRef has no name"));
    }
    let target = (kind, id_in(fields, name, namespace));
    let most = parse::<Option<Int<u32>>>(fields, &format!("spec.{key}"))?.map(|most| most.0).or(default);
    Ok(most.map(|most| Surrounding::Scaler { target, most: Sourced::new(most, &fields.origin.key("spec").key(key)) }))
}

fn stray_mark(fields: &Fields<'_>, kind: Kind, namespace: Sym) -> Option<Surrounding> {
    let places = ["metadata.labels", "spec.jobTemplate.metadata.annotations"];
    let value = places.into_iter().take(if kind == Kind::CronJob { 2 } else { 1 }).find_map(|place| {
        let marks = fields.descend(place)?.fields().ok()?;
        Some(Sourced::new(marks.text(SAFE_TO_EVICT)?, &marks.origin.key(SAFE_TO_EVICT)))
    })?;
    Some(Surrounding::StrayMark {
        target: (kind, id_in(fields, parse(fields, "metadata.name").ok()?, namespace)),
        value,
    })
}

fn pool(fields: &Fields<'_>, labels: &str, spec: &str) -> Result<Pool> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        requirements: List<serde_json::Value>,
        taints: List<Taint>,
    }
    let (labels, spec): (Labels, Spec) = (parse(fields, labels)?, parse(fields, spec)?);
    // Karpenter has operators of its own, such as Gte. A key under one is taken to be free.
    let requirement = |written: &serde_json::Value| {
        let key = Sym::new(written["key"].as_str()?);
        Requirement::deserialize(written).ok().or(Some(Requirement::new(
            key,
            crate::model::selector::Operator::Exists,
            [],
        )))
    };
    let labels = labels.iter().map(|(key, value)| Requirement::equals(key, value));
    Ok(Pool { labels: labels.chain(spec.requirements.iter().filter_map(requirement)).collect(), taints: spec.taints.0 })
}

fn add_selectors(found: &mut Providers, profile: &Fields<'_>, key: &str) -> Result<()> {
    for selector in items(profile, key)? {
        let fields = selector.fields()?;
        // Only * and ? are wildcards.
        let pattern = |text: Sym| {
            let escaped: String = text
                .chars()
                .map(|c| if "*?".contains(c) { c.into() } else { globset::escape(&c.to_string()) })
                .collect();
            Glob::new(&escaped)
                .map(|glob| glob.compile_matcher())
                .map_err(|_| Error::at(&selector.origin, format!("\"{text}\" is not a Fargate pattern")))
        };
        let labels = fields.parse::<Labels>("labels")?;
        let labels = labels.iter().map(|(key, value)| Ok((pattern(key)?, pattern(value)?))).collect::<Result<_>>()?;
        found.fargate.push(FargateSelector { namespace: pattern(fields.parse("namespace")?)?, labels });
    }
    Ok(())
}

/// Auto Mode's `general-purpose` pool takes any pod that selects no label of the user's own.
fn add_auto_mode(found: &mut Providers, config: Option<Doc<'_>>, key: &str) -> Result<()> {
    let Some(config) = config.filter(Doc::is_object).map(|config| config.fields()).transpose()? else { return Ok(()) };
    let pools: Option<List<Sym>> = config.parse(key)?;
    if config.parse::<Flag>("enabled")?.0 && pools.is_none_or(|pools| pools.contains(&"general-purpose".into())) {
        found.pools.push(Pool::default());
    }
    Ok(())
}

fn add_terraform(found: &mut Providers, run: &Fields<'_>) -> Result<()> {
    let root = run.descend("planned_values.root_module").or_else(|| run.descend("values.root_module"));
    let mut modules = vec![root.map(|root| root.fields()).transpose()?];
    while let Some(module) = modules.pop() {
        // Raw state lists its resources at the top.
        let module = module.as_ref().unwrap_or(run);
        for resource in items(module, "resources")? {
            let resource = resource.fields()?;
            let kind = resource.text("type").unwrap_or_default();
            if kind != "aws_eks_fargate_profile"
                && kind != "aws_eks_cluster"
                && !auto_provisioning::TERRAFORM_TYPES.contains(&&*kind)
            {
                continue;
            }
            let instances =
                items(&resource, "instances")?.into_iter().filter_map(|one| one.fields().ok()?.get("attributes"));
            for values in resource.get("values").into_iter().chain(instances) {
                found.add_resource(&values.fields()?)?;
            }
        }
        for child in items(module, "child_modules")? {
            modules.push(Some(child.fields()?));
        }
    }
    Ok(())
}

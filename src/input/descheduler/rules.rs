//! Each plugin's own arguments. Both API versions give most of them the same names.

use serde::{Deserialize, Deserializer};

use super::section::{Api, Section};
use crate::model::group::Sourced;
use crate::model::resources::Resource;
use crate::settings::descheduler::*;
use crate::source::lenient::{self, Flag, Int, List, Pairs};
use crate::source::{Error, Notice, Origin, Result, Sym};

/// What PodLifeTime takes in `states`.
const LIFE_STATES: [(Change, &[&str]); 4] = [
    (Change::LifeTimeStates, &["Running", "Pending", "PodInitializing", "ContainerCreating"]),
    (Change::ImagePullState, &["ImagePullBackOff"]),
    (
        Change::ReasonStates,
        &[
            "Unknown",
            "NodeAffinity",
            "NodeLost",
            "Shutdown",
            "UnexpectedAdmissionError",
            "CrashLoopBackOff",
            "CreateContainerConfigError",
            "CreateContainerError",
            "ErrImagePull",
            "InvalidImageName",
        ],
    ),
    (Change::FinishedStates, &["Succeeded", "Failed"]),
];

pub(super) fn plugin(name: Sym, origin: &Origin) -> Result<Plugin> {
    Plugin::ALL.into_iter().find(|plugin| plugin.to_string() == *name).ok_or_else(|| {
        let names = Plugin::ALL.map(|plugin| plugin.to_string());
        Error::at(origin, format!("the descheduler has no plugin \"{name}\""))
            .help(format!("it has {}", names.join(", ")))
            .suggest(&name, names)
    })
}

pub(super) fn scope(plugin: Plugin, args: &mut Section<'_>, warnings: &mut Vec<Notice>) -> Result<Scope> {
    let mut namespaces = match (plugin.weighs_nodes(), args.api) {
        (true, Api::Profiles) => args.section("evictableNamespaces")?,
        (true, Api::Strategies) => args.since(Change::EvictableNamespaces).section("namespaces")?,
        (false, _) => args.section("namespaces")?,
    };
    let mut names = |key| -> Result<_> {
        let list = namespaces.value::<List<Sym>>(key)?.filter(|list| !list.value.is_empty());
        Ok(list.map(|list| Sourced::new(list.value.0, &list.origin)))
    };
    let (include, exclude) = (names("include")?, names("exclude")?);
    if include.is_some() && plugin.weighs_nodes() {
        return Err(namespaces.fault("include", format!("{plugin} can only exclude namespaces")));
    }
    if include.is_some() && exclude.is_some() {
        return Err(namespaces.fault("exclude", "give include or exclude, not both"));
    }
    namespaces.close(warnings)?;
    let takes_labels = !plugin.weighs_nodes() && plugin != Plugin::RemoveDuplicates;
    Ok(Scope { include, exclude, labels: if takes_labels { args.value("labelSelector")? } else { None } })
}

pub(super) fn read(plugin: Plugin, args: &mut Section<'_>, warnings: &mut Vec<Notice>) -> Result<Rule> {
    Ok(match plugin {
        Plugin::RemovePodsViolatingNodeAffinity => Rule::NodeAffinity(affinity_types(args, warnings)?),
        Plugin::RemovePodsViolatingNodeTaints => Rule::NodeTaints(taints(args)?),
        Plugin::RemovePodsViolatingInterPodAntiAffinity => Rule::AntiAffinity,
        Plugin::RemovePodsHavingTooManyRestarts => Rule::Restarts(restarts(args)?),
        Plugin::PodLifeTime => Rule::LifeTime(life_time(args)?),
        Plugin::RemoveFailedPods => Rule::Failed(failed(args)?),
        Plugin::RemoveDuplicates => Rule::Duplicates { excluded_owners: args.list("excludeOwnerKinds")? },
        Plugin::LowNodeUtilization => low_utilization(args, warnings)?,
        Plugin::HighNodeUtilization => Rule::HighUtilization(high_utilization(args)?),
        Plugin::RemovePodsViolatingTopologySpreadConstraint => Rule::Spread(spread(args)?),
    })
}

fn values(choices: Vec<Sourced<Sym>>) -> Vec<Sym> {
    choices.into_iter().map(|choice| choice.value).collect()
}

fn affinity_types(args: &mut Section<'_>, warnings: &mut Vec<Notice>) -> Result<Vec<AffinityType>> {
    let mut types: Vec<AffinityType> = args.list("nodeAffinityType")?;
    if types.is_empty() {
        return Err(args
            .fault("nodeAffinityType", "RemovePodsViolatingNodeAffinity needs nodeAffinityType")
            .help("add: nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]"));
    }
    if types.contains(&AffinityType::Preferred) && !args.version.has(Change::PreferredAffinity) {
        let message = format!("preferred affinity is ignored before descheduler {}", Change::PreferredAffinity.since());
        warnings.push(args.fault("nodeAffinityType", message));
        types.retain(|kind| *kind == AffinityType::Required);
    }
    Ok(types)
}

fn taints(args: &mut Section<'_>) -> Result<Taints> {
    let taints = Taints {
        prefer_no_schedule: args.since(Change::TaintOptions).flag("includePreferNoSchedule")?,
        excluded: args.since(Change::TaintOptions).list("excludedTaints")?,
        included: args.since(Change::IncludedTaints).value::<List<Sym>>("includedTaints")?.map(|list| list.value.0),
    };
    if !taints.excluded.is_empty() && taints.included.as_ref().is_some_and(|included| !included.is_empty()) {
        return Err(args.fault("includedTaints", "give includedTaints or excludedTaints, not both"));
    }
    Ok(taints)
}

fn restarts(args: &mut Section<'_>) -> Result<Restarts> {
    let threshold = args.count("podRestartThreshold")?.map(|count| count.value).filter(|count| *count > 0);
    let needed = || "RemovePodsHavingTooManyRestarts needs a podRestartThreshold of at least 1";
    Ok(Restarts {
        threshold: threshold.ok_or_else(|| args.fault("podRestartThreshold", needed()))?,
        init_containers: args.flag("includingInitContainers")?,
        states: match args.api {
            Api::Profiles => {
                values(args.since(Change::RestartStates).choices("states", &["Running", "CrashLoopBackOff"])?)
            }
            Api::Strategies => Vec::new(),
        },
    })
}

fn life_time(args: &mut Section<'_>) -> Result<LifeTime> {
    let longest = args.count("maxPodLifeTimeSeconds")?;
    let longest =
        longest.ok_or_else(|| args.fault("maxPodLifeTimeSeconds", "PodLifeTime needs maxPodLifeTimeSeconds"))?;
    let offered = LIFE_STATES.iter().filter(|(change, _)| args.version.has(*change));
    let known: Vec<&str> = offered.flat_map(|(_, states)| states.iter().copied()).collect();
    let mut states = values(args.since(Change::LifeTimeStates).choices("states", &known)?);
    let has_profiles = args.api == Api::Profiles;
    if !has_profiles {
        states.extend(values(args.choices("podStatusPhases", &["Running", "Pending"])?));
    }
    Ok(LifeTime {
        longest: longest.value.into(),
        states,
        init_containers: has_profiles && args.since(Change::LifeTimeContainers).flag("includingInitContainers")?,
        ephemeral_containers: has_profiles
            && args.since(Change::LifeTimeContainers).flag("includingEphemeralContainers")?,
    })
}

fn failed(args: &mut Section<'_>) -> Result<Failed> {
    let written = args.count("minPodLifetimeSeconds")?.map(|age| Sourced::new(age.value.into(), &age.origin));
    let default = args.version.has(Change::FailedForAnHour).then(|| Sourced::new(3600, &Origin::default()));
    let exit_codes: Vec<Int<i32>> =
        if args.api == Api::Profiles { args.since(Change::ExitCodes).list("exitCodes")? } else { Vec::new() };
    Ok(Failed {
        min_age: written.or(default),
        excluded_owners: args.list("excludeOwnerKinds")?,
        reasons: args.list("reasons")?,
        exit_codes: exit_codes.into_iter().map(|code| code.0).collect(),
        init_containers: args.flag("includingInitContainers")?,
    })
}

struct Percent(f64);

impl<'de> Deserialize<'de> for Percent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        lenient::scalar(deserializer, |text| {
            let number = text.parse().ok().filter(|number| (0.0..=100.0).contains(number));
            number.map(Self).ok_or_else(|| format!("expected a number from 0 to 100, found \"{text}\""))
        })
    }
}

fn percentages(args: &mut Section<'_>, key: &'static str) -> Result<Vec<(Resource, Percent)>> {
    let listed = args.value::<Pairs<Percent, Resource>>(key)?.map(|pairs| pairs.value.0).unwrap_or_default();
    if listed.is_empty() {
        return Err(args.fault(key, format!("{key} needs at least one resource, as in {{cpu: 20}}")));
    }
    Ok(listed)
}

/// What both utilization plugins take.
fn utilization(args: &mut Section<'_>) -> Result<Utilization> {
    let band = |(resource, Percent(low))| Band { resource, low, high: 100.0 };
    Ok(Utilization {
        bands: percentages(args, "thresholds")?.into_iter().map(band).collect(),
        deviation: false,
        number_of_nodes: args.count("numberOfNodes")?.map_or(0, |count| count.value),
        most_per_node: None,
        only_requesters: None,
    })
}

fn low_utilization(args: &mut Section<'_>, warnings: &mut Vec<Notice>) -> Result<Rule> {
    let mut rule = utilization(args)?;
    rule.deviation = args.since(Change::Deviation).flag("useDeviationThresholds")?;
    let targets = percentages(args, "targetThresholds")?;
    let is_paired = targets.len() == rule.bands.len();
    for band in &mut rule.bands {
        let Some((_, Percent(high))) = targets.iter().find(|(resource, _)| is_paired && *resource == band.resource)
        else {
            return Err(args.fault("targetThresholds", "thresholds and targetThresholds must list the same resources"));
        };
        if band.low > *high && !rule.deviation {
            let message = format!("the {} threshold, {}, is above its target, {high}", band.resource, band.low);
            return Err(Error::at(&args.origin().key("thresholds").key(band.resource.name()), message));
        }
        band.high = *high;
    }
    if args.api == Api::Strategies {
        return Ok(Rule::LowUtilization(rule));
    }
    let mut limits = args.since(Change::UtilizationOptions).section("evictionLimits")?;
    rule.most_per_node = limits.count("node")?;
    limits.close(warnings)?;
    let mut metrics = args.since(Change::Metrics).section("metricsUtilization")?;
    if metrics.flag("metricsServer")? || metrics.get("source").is_some() {
        warnings
            .push(Notice::at(metrics.origin(), "live metrics are not modelled, so LowNodeUtilization is not judged"));
        return Ok(Rule::Metrics);
    }
    Ok(Rule::LowUtilization(rule))
}

fn high_utilization(args: &mut Section<'_>) -> Result<Utilization> {
    let mut rule = utilization(args)?;
    if args.api == Api::Profiles {
        let modes = args.since(Change::UtilizationOptions).choices("evictionModes", &["OnlyThresholdingResources"])?;
        rule.only_requesters = modes.into_iter().next().map(|mode| mode.origin);
    }
    Ok(rule)
}

fn spread(args: &mut Section<'_>) -> Result<Spread> {
    if args.api == Api::Strategies || !args.version.has(Change::SpreadOptions) {
        return Ok(Spread { hard: true, soft: args.flag("includeSoftConstraints")?, node_fit: true });
    }
    let kinds = values(args.choices("constraints", &["DoNotSchedule", "ScheduleAnyway"])?);
    Ok(Spread {
        hard: kinds.is_empty() || kinds.contains(&"DoNotSchedule".into()),
        soft: kinds.contains(&"ScheduleAnyway".into()),
        node_fit: args.value::<Flag>("topologyBalanceNodeFit")?.is_none_or(|flag| flag.value.0),
    })
}

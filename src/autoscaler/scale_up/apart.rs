//! Why a scale-up is larger than its pods' requests call for.

use super::estimate::Estimate;
use crate::autoscaler::templates::Template;
use crate::cluster::{ClassId, Cluster};
use crate::model::labels::{HOSTNAME, ZONE};
use crate::model::pod::{PodClass, Spread};
use crate::scheduler::{Plugin, Probe};
use crate::settings::version::Version;

/// None unless the rule that keeps some pods apart costs nodes.
pub(super) fn why_so_many(
    cluster: &Cluster,
    version: Version,
    template: &Template,
    estimate: &Estimate,
) -> Option<String> {
    by_node(cluster, template, estimate)
        .or_else(|| estimate.pods.iter().find_map(|(class, _)| by_zone(cluster, version, *class)))
}

/// The new nodes of one scale-up share a zone, so a rule over zones multiplies the scale-ups instead.
fn by_zone(cluster: &Cluster, version: Version, class: ClassId) -> Option<String> {
    let pod = cluster.spec(class);
    let (plugin, rule) = match pod.spread.iter().find(|spread| spread.required && spread.term.topology_key != *HOSTNAME)
    {
        Some(spread) => (Plugin::PodTopologySpread, spread_words(spread)),
        None => {
            let term = pod.anti_affinity.iter().find(|term| term.topology_key != *HOSTNAME)?;
            (Plugin::InterPodAffinity, format!("anti-affinity over {}", term.topology_key))
        }
    };
    let probe = Probe::new(cluster, class, version);
    let roomy = cluster
        .nodes()
        .find(|state| Plugin::ALL.into_iter().all(|other| probe.passes(other, state) == (other != plugin)))?;
    let place = match roomy.node.labels.get(*ZONE) {
        Some(zone) => format!("a node in {zone}"),
        None => "a node".to_owned(),
    };
    Some(format!("{place} has room, but {} is kept apart by its {rule}", cluster.subject_of_class(class).1))
}

fn spread_words(spread: &Spread) -> String {
    let domains =
        if spread.min_domains > 1 { format!(" and minDomains {}", spread.min_domains) } else { String::new() };
    format!("spread over {} with maxSkew {}{domains}", spread.term.topology_key, spread.max_skew)
}

fn by_node(cluster: &Cluster, template: &Template, estimate: &Estimate) -> Option<String> {
    let kept_apart =
        estimate.pods.iter().filter_map(|(class, count)| Some((*count, *class, rule(cluster.spec(*class))?)));
    let (_, class, rule) = kept_apart.max_by_key(|(count, ..)| *count)?;
    let mut free = template.node.allocatable.clone();
    template.pods.iter().for_each(|daemon| free.add(&cluster.spec(*daemon).requests, -1));
    let per_node = |class: ClassId| {
        let requests = cluster.spec(class).requests.iter().filter(|(_, amount)| *amount > 0);
        requests.map(|(resource, amount)| free.get(resource) / amount).min().unwrap_or(1).max(1).unsigned_abs()
    };
    // Each kind of pod on nodes of its own: packing by requests alone never takes more.
    let enough: u64 = estimate.pods.iter().map(|(class, count)| u64::from(*count).div_ceil(per_node(*class))).sum();
    let workload = cluster.subject_of_class(class).1;
    (u64::from(estimate.nodes) > enough)
        .then(|| format!("{enough} would hold their requests, but {workload} is kept apart by its {rule}"))
}

fn rule(pod: &PodClass) -> Option<String> {
    if let Some(spread) = pod.spread.iter().find(|spread| spread.required && spread.term.topology_key == *HOSTNAME) {
        Some(spread_words(spread))
    } else if let Some(term) = pod.anti_affinity.first() {
        Some(format!("anti-affinity over {}", term.topology_key))
    } else {
        pod.ports.first().map(|port| format!("hostPort {}", port.port))
    }
}

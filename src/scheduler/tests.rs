//! The fast paths against plain ones, on random clusters.

use fastrand::Rng;

use super::{Plugin, Probe};
use crate::cluster::{ClassId, Cluster, NodeId, NodeState, Resident};
use crate::input::Reader;
use crate::model::pod::PodTerm;
use crate::settings::version::Version;
use crate::source::{File, Sym};

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";

fn random_cluster(rng: &mut Rng) -> Cluster {
    let mut yaml = String::new();
    for node in 0..rng.u32(2..7) {
        let zone = rng.choice(["a", "b", "c", ""]).unwrap();
        let zone = if zone.is_empty() { String::new() } else { format!("{ZONE}: {zone},") };
        let cordon = rng.u32(0..8) == 0;
        let taints = if rng.u32(0..5) == 0 { "[{key: t, effect: NoSchedule}]" } else { "[]" };
        yaml += &format!(
            "{{kind: Node, metadata: {{name: n{node}, labels: {{{zone} {HOST}: n{node}, pool: p{}}}}}, \
             spec: {{taints: {taints}, unschedulable: {cordon}}}, \
             status: {{allocatable: {{cpu: 4, pods: 6, a.io/card: {}}}}}}}\n---\n",
            rng.u32(0..2),
            rng.u32(0..2)
        );
    }
    for pod in 0..rng.u32(3..12) {
        let term = format!(
            "topologyKey: {}, labelSelector: {{matchLabels: {{app: a{}}}}}",
            rng.choice([ZONE, HOST, "pool"]).unwrap(),
            rng.u32(0..3)
        );
        let affinity = |kind: &str| {
            format!("affinity: {{{kind}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{{term}}}]}}}},")
        };
        let spread = format!("topologySpreadConstraints: [{{maxSkew: 1, {term}}}],");
        let constraint =
            rng.choice([affinity("podAffinity"), affinity("podAntiAffinity"), spread, String::new()]).unwrap();
        let (selector, node) = (
            rng.choice(["nodeSelector: {pool: p0},", "tolerations: [{operator: Exists}],", ""]).unwrap(),
            rng.choice(["nodeName: n0,", "nodeName: n1,", ""]).unwrap(),
        );
        let (card, port) = (u8::from(rng.u32(0..5) == 0), if rng.u32(0..5) == 0 { "{hostPort: 80}" } else { "" });
        yaml += &format!(
            "{{kind: Pod, metadata: {{name: p{pod}, labels: {{app: a{}}}}}, spec: {{{constraint} {selector} {node} \
             containers: [{{name: c, ports: [{port}], resources: {{requests: {{cpu: {}, a.io/card: {card}}}}}}}]}}}}\n---\n",
            rng.u32(0..3),
            rng.u32(0..3)
        );
    }
    let mut reader = Reader::default();
    reader.read(&[File::new("random.yaml", yaml)]).unwrap();
    Cluster::new(&reader.finish().unwrap().kubernetes.objects, 0)
}

/// Counts the term's pods on the nodes that `counts` picks, by looking at each.
fn count(cluster: &Cluster, term: &PodTerm, counts: impl Fn(&NodeState) -> bool) -> usize {
    let residents = cluster.nodes().filter(|state| counts(state)).flat_map(|state| &state.residents);
    residents.filter(|resident| cluster.topology().is_in(&term.pods, cluster.spec(resident.class))).count()
}

fn plain_affinity(cluster: &Cluster, class: ClassId, state: &NodeState) -> bool {
    let pod = cluster.spec(class);
    let is_near = |key: Sym, other: &NodeState| {
        state.node.labels.get(key).is_some() && other.node.labels.get(key) == state.node.labels.get(key)
    };
    let nearby = |term: &PodTerm| count(cluster, term, |other| is_near(term.topology_key, other));
    let has_key = |term: &PodTerm, state: &NodeState| state.node.labels.get(term.topology_key).is_some();
    let is_first = |term: &PodTerm| {
        cluster.topology().is_in(&term.pods, pod) && count(cluster, term, |other| has_key(term, other)) == 0
    };
    let repels = |other: &NodeState| {
        let mut terms = other.residents.iter().flat_map(|resident| &cluster.spec(resident.class).anti_affinity);
        terms.any(|term| is_near(term.topology_key, other) && cluster.topology().is_in(&term.pods, pod))
    };
    pod.affinity.iter().all(|term| has_key(term, state) && (nearby(term) > 0 || is_first(term)))
        && pod.anti_affinity.iter().all(|term| nearby(term) == 0)
        && !cluster.nodes().any(repels)
}

fn plain_spread(cluster: &Cluster, class: ClassId, state: &NodeState) -> bool {
    let pod = cluster.spec(class);
    pod.spread.iter().all(|spread| {
        let term = &spread.term;
        let domain = |other: &NodeState| {
            let node = &other.node;
            if pod.placement.matches(node.name, &node.labels) { node.labels.get(term.topology_key) } else { None }
        };
        let pods_in = |wanted: Sym| count(cluster, term, |other| domain(other) == Some(wanted));
        let fewest = cluster.nodes().filter_map(domain).map(pods_in).min().unwrap_or(0);
        let own = usize::from(cluster.topology().is_in(&term.pods, pod));
        state
            .node
            .labels
            .get(term.topology_key)
            .is_some_and(|here| pods_in(here) + own <= fewest + spread.max_skew as usize)
    })
}

/// Every answer for every class and node, after checking that all ways to it agree.
fn answers(cluster: &Cluster) -> Vec<bool> {
    let mut answers = Vec::new();
    for (class, _) in cluster.classes() {
        let probe = Probe::new(cluster, class, Version::NEWEST);
        for state in cluster.nodes() {
            assert_eq!(probe.passes(Plugin::InterPodAffinity, state), plain_affinity(cluster, class, state));
            assert_eq!(probe.passes(Plugin::PodTopologySpread, state), plain_spread(cluster, class, state));
            let (verdict, logged) = (probe.verdict(state), probe.logged_reasons(state));
            // A pod that waits for another that has no node yet is refused now, and left open in the verdict.
            let may_wait = !cluster.spec(class).affinity.is_empty() && !probe.passes(Plugin::InterPodAffinity, state);
            assert!(verdict.fits.map_or(may_wait, |fits| fits == probe.fits(state)));
            let words: Vec<String> = logged.iter().map(|reason| reason.words(Version::NEWEST)).collect();
            assert_eq!(words, verdict.failures.first().map(|failure| failure.reasons.clone()).unwrap_or_default());
            assert!(verdict.failures.iter().all(|failure| !failure.clauses.is_empty()));
            answers.push(probe.fits(state));
        }
    }
    answers
}

#[test]
fn counters_stay_true_through_changes_and_a_fork_leaves_no_trace() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let mut cluster = random_cluster(&mut rng);
        let (before, classes): (_, Vec<ClassId>) = (answers(&cluster), cluster.classes().map(|(id, _)| id).collect());
        cluster.fork(|cluster| {
            for step in 0..6 {
                let Some(node) = rng.choice(cluster.nodes().map(|state| state.id).collect::<Vec<NodeId>>()) else {
                    break;
                };
                let class = *rng.choice(&classes).unwrap();
                match rng.u32(0..6) {
                    0 => cluster.occupy(node, Resident::imagined(class)),
                    1 => drop(cluster.vacate(node, |_, resident| resident.class <= class)),
                    2 => cluster.remove_node(node),
                    4 => cluster.empty(node),
                    3 => cluster.change_node(node, |node| node.labels.set(ZONE.into(), "b".into())),
                    _ => drop(cluster.imagine_node(
                        cluster.node(node).node.renamed(format!("x{step}").into()).into(),
                        None,
                        &[class],
                    )),
                }
                answers(cluster);
            }
        });
        assert_eq!(answers(&cluster), before, "seed {seed}");
    }
}

#[test]
fn selectors_past_the_last_bit_or_added_late_match_as_the_first_do() {
    let read = |yaml: String| {
        let mut reader = Reader::default();
        reader.read(&[File::new("random.yaml", yaml)]).unwrap();
        reader.finish().unwrap().kubernetes.objects
    };
    let mut rng = Rng::with_seed(64);
    let mut labels = |count: usize| {
        let mut keys = rng.choose_multiple(0..40, count);
        keys.sort_unstable();
        keys.iter().map(|key| format!("k{key}: v{}", rng.u32(0..3))).collect::<Vec<_>>().join(", ")
    };
    let node = |at: usize, labels: String| {
        format!(
            "{{kind: Node, metadata: {{name: n{at}, labels: {{{labels}}}}}, status: {{allocatable: {{pods: 9}}}}}}\n---\n"
        )
    };
    let mut cluster = Cluster::new(&read((0..8).map(|at| node(at, labels(35))).collect()), 0);
    let pod = |at: usize, labels: String| {
        format!(
            "{{kind: Pod, metadata: {{name: p{at}}}, spec: {{nodeSelector: {{{labels}}}, containers: [{{name: c}}]}}}}\n---\n"
        )
    };
    cluster.apply(&read((0..150).map(|at| pod(at, labels(1 + at % 2))).collect()), 0);
    cluster.apply(&read((4..12).map(|at| node(at, labels(35))).collect()), 0);
    let mut plain = Vec::new();
    for (_, class) in cluster.classes() {
        plain.extend(cluster.nodes().map(|it| class.spec.placement.matches(it.node.name, &it.node.labels)));
    }
    assert!(plain.contains(&true) && cluster.classes().any(|(_, class)| !class.selection.is_whole));
    assert_eq!(answers(&cluster), plain);
}

//! The clusters that an input holds, and which of them each file is for.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::Input;
use super::groups::{Groups, Release};
use crate::model::group::{ClusterId, NodeGroup};
use crate::provider;
use crate::source::Sym;
use crate::source::folder::tidy;

#[derive(Clone)]
pub struct Cluster {
    /// What reports call it: its name, or its folder where that is unknown or shared.
    pub label: Sym,
    pub name: Option<Sym>,
    /// It is known only from what its cloud replied, which lists a whole account.
    pub is_only_listed: bool,
    /// Its groups may be defined in several roots.
    ids: Vec<ClusterId>,
    /// The folder that defines it.
    pub home: PathBuf,
}

/// In the order of the input. A group that shows no cluster is part of each.
pub fn find(groups: &Groups) -> Vec<Cluster> {
    let all = || groups.groups.iter().chain(groups.before.iter().flatten());
    let mut ids: Vec<ClusterId> = Vec::new();
    for id in all().map(id_of) {
        if id != ClusterId::default() && !ids.contains(&id) {
            ids.push(id);
        }
    }
    // An id that lacks a part stands for whichever cluster has the rest.
    let is_vague =
        |id: ClusterId| ids.iter().any(|other| *other != id && other.or(id) == *other && !id.differs_from(*other));
    let mut clusters: Vec<(Cluster, FxHashSet<Sym>)> = Vec::new();
    for &id in ids.iter().filter(|id| !is_vague(**id)) {
        let own: Vec<&NodeGroup> = all().filter(|group| id_of(group) == id).collect();
        let names: FxHashSet<Sym> = own.iter().map(|group| group.name).collect();
        // Roots that add different groups to one name are one cluster. Environments repeat their groups.
        let is_same = |(known, known_names): &&mut (Cluster, FxHashSet<Sym>)| {
            id.name.is_some() && known.name == id.name && known_names.is_disjoint(&names)
        };
        if let Some((known, known_names)) = clusters.iter_mut().find(is_same) {
            known.ids.push(id);
            known_names.extend(names);
            continue;
        }
        let beside = own.iter().find_map(|group| Path::new(group.origin.file()?.path()?).parent());
        let home = tidy(id.root.map(|root| Path::new(root.as_str())).or(beside).unwrap_or(Path::new("")));
        let is_only_listed = own.iter().all(|group| group.is_only_listed());
        clusters.push((Cluster { label: Sym::default(), name: id.name, is_only_listed, ids: vec![id], home }, names));
    }
    let mut clusters: Vec<Cluster> = clusters.into_iter().map(|(cluster, _)| cluster).collect();
    let labels: Vec<Sym> = clusters.iter().map(|cluster| label(cluster, &clusters)).collect();
    for (cluster, label) in clusters.iter_mut().zip(labels) {
        cluster.label = label;
    }
    clusters
}

/// The name of the one cluster that the groups are in, if they show it.
pub fn only_name(groups: &Groups) -> Option<Sym> {
    if let [only] = &find(groups)[..] { only.name } else { None }
}

fn id_of(group: &NodeGroup) -> ClusterId {
    match provider::of(group).clusters(group)[..] {
        // A tag from Terraform source may have a hole in it.
        [tagged] if group.cluster.name.is_none() && !tagged.contains('$') => {
            ClusterId { name: Some(tagged.into()), ..group.cluster }
        }
        _ => group.cluster,
    }
}

fn label(cluster: &Cluster, all: &[Cluster]) -> Sym {
    let folder = if cluster.home.as_os_str().is_empty() { ".".into() } else { cluster.home.to_string_lossy() };
    match cluster.name {
        Some(name) if all.iter().filter(|other| other.name == cluster.name).count() == 1 => name,
        Some(name) if all.iter().filter(|other| other.home == cluster.home).count() > 1 => {
            format!("{folder}/{name}").into()
        }
        _ => (*folder).into(),
    }
}

impl Cluster {
    /// Whether `--cluster` with this text means it.
    pub fn is_called(&self, text: &str) -> bool {
        self.label == text || self.name.is_some_and(|name| name == text) || self.home == tidy(Path::new(text))
    }

    pub fn holds(&self, group: &NodeGroup) -> bool {
        self.may_be(id_of(group))
    }

    /// Whether the group shows that it is this cluster's.
    pub fn claims(&self, group: &NodeGroup) -> bool {
        id_of(group) != ClusterId::default() && self.holds(group)
    }

    fn may_be(&self, id: ClusterId) -> bool {
        self.ids.iter().any(|own| {
            let shares_a_part =
                (id.name.is_some() && id.name == own.name) || (id.root.is_some() && id.root == own.root);
            id == ClusterId::default() || (shares_a_part && !own.differs_from(id))
        })
    }

    /// Add-ons are often in a root of their own, and a release need not name its cluster.
    fn may_run(&self, ClusterId { name, root }: ClusterId, all: &[Self]) -> bool {
        let is_in_root = |cluster: &Self| root.is_some() && cluster.ids.iter().any(|id| id.root == root);
        !ClusterId::named(name).differs_from(ClusterId::named(self.name))
            && (is_in_root(self) || !all.iter().any(is_in_root))
    }

    /// Its own groups and autoscaler. `is_for` tells whether what is at a path may be for it.
    pub fn part_of(&self, whole: &Groups, all: &[Self], is_for: impl Fn(Option<&str>) -> bool) -> Groups {
        let own = |groups: &Vec<NodeGroup>| groups.iter().filter(|group| self.holds(group)).cloned().collect();
        let releases = |releases: &[Release]| {
            let is_near = |it: &Release| match it.cluster.root {
                Some(root) => self.ids.iter().any(|id| id.root == Some(root)) || is_for(Some(root.as_str())),
                None => it.layer.origin.file().is_none_or(|file| is_for(file.path())),
            };
            releases.iter().filter(|release| self.may_run(release.cluster, all) && is_near(release)).cloned().collect()
        };
        let groups: Vec<NodeGroup> = own(&whole.groups);
        Groups {
            cluster_version: groups.iter().find_map(|group| group.cluster_version.clone()),
            groups,
            before: whole.before.as_ref().map(own),
            autoscalers: releases(&whole.autoscalers),
            autoscalers_before: releases(&whole.autoscalers_before),
            surroundings: whole.surroundings.iter().filter(|(id, _)| self.may_run(*id, all)).cloned().collect(),
            ..whole.clone()
        }
    }
}

/// Tells from a file's path which clusters it is for.
pub struct Ties<'a> {
    clusters: &'a [Cluster],
    /// The part of every path that says nothing.
    common: PathBuf,
    /// The one cluster that the input's nodes are of, if there is one.
    live: Option<usize>,
}

impl<'a> Ties<'a> {
    pub fn new(clusters: &'a [Cluster], input: &Input) -> Self {
        let paths: Vec<PathBuf> = input.files.iter().filter_map(|file| Some(tidy(Path::new(file.path()?)))).collect();
        let mut above = paths.first().into_iter().flat_map(|path| path.ancestors().skip(1));
        let common = above.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        let has_nodes = |at: &usize| {
            let mut own = input.groups.groups.iter().filter(|group| clusters[*at].claims(group));
            own.any(|group| input.kubernetes.objects.nodes.iter().any(|node| provider::owns(group, node)))
        };
        let live: Vec<usize> = (0..clusters.len()).filter(has_nodes).collect();
        let live = if let [only] = live[..] { Some(only) } else { None };
        Self { clusters, common: common.unwrap_or(Path::new("")).to_owned(), live }
    }

    /// Positions among the clusters. None where nothing ties the file to any.
    pub fn of(&self, path: Option<&str>) -> Option<Vec<usize>> {
        let by_path = path.map(|path| tidy(Path::new(path))).and_then(|path| self.by_path(&path));
        by_path.or(self.live.map(|only| vec![only]))
    }

    fn by_path(&self, path: &Path) -> Option<Vec<usize>> {
        let those = |fits: &dyn Fn(&Cluster) -> bool| {
            let found: Vec<usize> = (0..self.clusters.len()).filter(|at| fits(&self.clusters[*at])).collect();
            if found.is_empty() || found.len() == self.clusters.len() { None } else { Some(found) }
        };
        // A folder that has other clusters below it is not one cluster's own.
        let is_above_others = |home: &Path| self.clusters.iter().any(|it| it.home != home && it.home.starts_with(home));
        let in_home = those(&|cluster| path.starts_with(&cluster.home) && !is_above_others(&cluster.home));
        let telling = path.strip_prefix(&self.common).unwrap_or(path).with_extension("");
        let has = |word: &str| telling.iter().any(|part| part == word);
        let by_name = || those(&|cluster| cluster.name.is_some_and(|name| has(&name)));
        let by_folder = || {
            those(&|cluster| {
                let own = cluster.home.strip_prefix(&self.common).unwrap_or(&cluster.home);
                own.iter().filter_map(|part| part.to_str()).any(|part| is_environment(part) && has(part))
            })
        };
        in_home.or_else(by_name).or_else(by_folder)
    }
}

/// A folder such as `aws` or `examples` is in many paths that have nothing to do with each other.
fn is_environment(folder: &str) -> bool {
    const NAMES: [&str; 12] = [
        "prod",
        "production",
        "prd",
        "preprod",
        "staging",
        "stage",
        "stg",
        "dev",
        "development",
        "qa",
        "uat",
        "sandbox",
    ];
    folder.split(['-', '_', '.']).any(|word| NAMES.contains(&word))
}

//! Keeps apart the clusters of one input.

use std::sync::Arc;

use super::load::Loader;
use crate::input::Input;
use crate::input::clusters::{self, Cluster, Ties};
use crate::model::group::NodeGroup;
use crate::model::words::some_of;
use crate::source::{Error, File, Notice, Result};

/// One cluster's share of the input.
pub struct Part {
    /// None where the input was not divided.
    pub cluster: Option<Cluster>,
    pub input: Input,
}

impl Loader {
    /// The clusters to answer for: the one that `--cluster` picks, or else all. Never empty.
    pub fn parts(&self, mut input: Input) -> Result<Vec<Part>> {
        let all = clusters::find(&input.groups);
        let picked = self.picked(&all)?;
        if all.len() < 2 || !self.divides(&input, &all)? {
            self.drop_foreign_autoscaler(&mut input, false)?;
            self.warn_if_merged(&mut input, &all)?;
            return Ok(vec![Part { cluster: None, input }]);
        }
        let ties = Ties::new(&all, &input);
        let files: Vec<_> = input.files.iter().map(|file| (file.clone(), ties.of(file.path()))).collect();
        let untied: Vec<Arc<File>> =
            files.iter().filter(|(_, to)| to.is_none()).map(|(file, _)| file.clone()).collect();
        let mut shared = self.reader();
        shared.read_objects(&untied)?;
        let mut parts = Vec::new();
        for (at, cluster) in all.iter().enumerate() {
            if picked.is_some_and(|picked| picked != at) {
                continue;
            }
            let is_tied = |to: &Option<Vec<usize>>| to.as_ref().is_some_and(|to| to.contains(&at));
            let own: Vec<Arc<File>> =
                files.iter().filter(|(_, to)| is_tied(to)).map(|(file, _)| file.clone()).collect();
            let mut reader = shared.fork();
            reader.read_objects(&own)?;
            let groups = cluster.part_of(&input.groups, &all, |path| ties.of(path).is_none_or(|to| to.contains(&at)));
            let mut input = reader.finish_as_part_of(&input, groups)?;
            self.drop_foreign_autoscaler(&mut input, true)?;
            parts.push(Part { cluster: Some(cluster.clone()), input });
        }
        Ok(parts)
    }

    /// For a command that answers for one cluster.
    pub fn one_part(&self, mut input: Input) -> Result<Input> {
        if self.wanted_cluster().is_some() {
            return Ok(self.parts(input)?.swap_remove(0).input);
        }
        let all = clusters::find(&input.groups);
        self.drop_foreign_autoscaler(&mut input, false)?;
        self.warn_if_merged(&mut input, &all)?;
        Ok(input)
    }

    /// For recordings, which are of one cluster already. The flags in a log pick it out of an account's groups.
    pub fn narrow_groups(&self, input: &mut Input) -> Result<()> {
        let all = clusters::find(&input.groups);
        match self.picked(&all)? {
            Some(at) => input.groups = all[at].part_of(&input.groups, &all, |_| true),
            None if all.iter().all(|cluster| cluster.is_only_listed) => {}
            None => self.warn_if_merged(input, &all)?,
        }
        Ok(())
    }

    /// A cluster of the config file has been chosen already.
    fn wanted_cluster(&self) -> Option<&str> {
        if self.target.name.is_some() { None } else { self.setup.config.cluster.as_deref() }
    }

    fn picked(&self, all: &[Cluster]) -> Result<Option<usize>> {
        let Some(wanted) = self.wanted_cluster() else { return Ok(None) };
        if let Some(at) = all.iter().position(|cluster| cluster.label == wanted) {
            return Ok(Some(at));
        }
        let called: Vec<usize> = (0..all.len()).filter(|at| all[*at].is_called(wanted)).collect();
        match called[..] {
            [only] => Ok(Some(only)),
            [] if all.is_empty() => {
                let message = format!("neither the input nor a fromzero.toml has a cluster \"{wanted}\"");
                Err(Error::new(message).help("name the config file with --config"))
            }
            [] => Err(Error::new(format!("the input has no cluster \"{wanted}\"; it has {}", labels(all)))
                .suggest(wanted, all.iter().map(|cluster| cluster.label.as_str()))),
            _ => Err(Error::new(format!("more than one cluster is called \"{wanted}\""))
                .help(format!("choose one of {}", some_of(called.iter().map(|at| all[*at].label), 8)))),
        }
    }

    /// The inputs of a cluster in the config file are one cluster by the user's word.
    fn divides(&self, input: &Input, all: &[Cluster]) -> Result<bool> {
        Ok(self.wanted_cluster().is_some() || (self.target.name.is_none() && !self.discovers_only_one(input, all)?))
    }

    fn warn_if_merged(&self, input: &mut Input, all: &[Cluster]) -> Result<()> {
        if all.len() > 1 && !self.discovers_only_one(input, all)? {
            let message =
                format!("the input holds {} clusters, and here they are read as one: {}", all.len(), labels(all));
            let help = match self.target.name {
                Some(_) => "give each its own table in fromzero.toml",
                None => "choose one with --cluster NAME",
            };
            input.warnings.push(Notice::new(message).help(help));
        }
        Ok(())
    }

    /// The autoscaler's flags pick its cluster out of an account's groups, and the rest are then left alone.
    fn discovers_only_one(&self, input: &Input, all: &[Cluster]) -> Result<bool> {
        let has_own_flags = !self.setup.flags.is_empty() || self.target.layers.iter().any(|it| !it.args.is_empty());
        if !has_own_flags && !all.iter().any(|cluster| cluster.is_only_listed) {
            return Ok(false);
        }
        let found = self.discovered(input)?;
        let (ours, others): (Vec<&Cluster>, Vec<&Cluster>) =
            all.iter().partition(|cluster| found.iter().any(|group| cluster.claims(group)));
        Ok(ours.len() == 1 && (has_own_flags || others.iter().all(|cluster| cluster.is_only_listed)))
    }

    /// An autoscaler that finds none of the groups is an example, or another cluster's. A Deployment beside the only
    /// cluster is taken at its word, unless it has a placeholder.
    fn drop_foreign_autoscaler(&self, input: &mut Input, is_one_of_several: bool) -> Result<()> {
        let finds_none =
            |input: &Input| Ok::<_, Error>(!input.groups.groups.is_empty() && self.discovered(input)?.is_empty());
        // What the other sources of flags say is set aside, so that each release answers for itself.
        let mut kept = Vec::new();
        for release in std::mem::take(&mut input.groups.autoscalers) {
            if release.is_loose {
                let mut alone = input.without_objects();
                alone.kubernetes.autoscaler = None;
                let had_groups = !finds_none(&alone)?;
                alone.groups.autoscalers.push(release.clone());
                if had_groups && finds_none(&alone)? {
                    if !is_one_of_several {
                        let message =
                            "these values make the autoscaler discover none of the groups, so they are not used";
                        input.warnings.push(Notice::at(&release.layer.origin, message).help("check autoDiscovery"));
                    }
                    continue;
                }
            }
            kept.push(release);
        }
        input.groups.autoscalers = kept;
        let Some(layer) = &input.kubernetes.autoscaler else { return Ok(()) };
        let has_placeholder = layer.args.iter().any(|arg| arg.value.contains(['<', '$']) || arg.value.contains("{{"));
        if (is_one_of_several || has_placeholder) && finds_none(input)? {
            if !is_one_of_several {
                let message =
                    "this autoscaler has a placeholder in its flags and discovers no group, so it is not used";
                input.warnings.push(Notice::at(&layer.origin, message).help("give its flags after --"));
            }
            input.kubernetes.autoscaler = None;
        }
        Ok(())
    }

    fn discovered(&self, input: &Input) -> Result<Vec<NodeGroup>> {
        let world = self.build(input.without_objects(), None)?.world;
        let found = world.groups.values().iter().filter(|group| group.discovered);
        Ok(found.map(|group| NodeGroup::clone(&group.definition)).collect())
    }
}

fn labels(all: &[Cluster]) -> String {
    some_of(all.iter().map(|cluster| cluster.label), 8)
}

//! The config file's say over findings: severities and ignores.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::finding::{Finding, Rule, Severity};
use super::rules;
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::group::Sourced;
use crate::settings::config::{Config, Level};
use crate::source::{Error, Notice, Origin, Result, Sym};

#[derive(Default)]
pub struct Policy {
    /// None turns a rule off.
    severities: Vec<(&'static Rule, Option<Severity>)>,
    ignores: Vec<Ignore>,
    /// The config file's.
    folder: PathBuf,
}

struct Ignore {
    rule: Option<&'static Rule>,
    cluster: Option<Sym>,
    group: Option<GlobMatcher>,
    workload: Option<GlobMatcher>,
    not_judged: Option<GlobMatcher>,
    origin: Origin,
    is_used: bool,
}

impl Level {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Off | Self::Never => None,
            Self::Note => Some(Severity::Note),
            Self::Warning => Some(Severity::Warning),
            Self::Error => Some(Severity::Error),
        }
    }
}

fn rule(id: &Sourced<Sym>) -> Result<&'static Rule> {
    rules::find(&id.value).map_err(|error| Error { origin: Some(id.origin.clone()), ..error })
}

fn pattern(text: &Sourced<Sym>) -> Result<GlobMatcher> {
    // Terraform addresses hold brackets, so only * is special.
    let pieces: Vec<String> = text.value.split('*').map(globset::escape).collect();
    let glob = GlobBuilder::new(&pieces.join("*")).backslash_escape(false).build();
    glob.map(|glob| glob.compile_matcher()).map_err(|error| Error::at(&text.origin, error.to_string()))
}

impl Policy {
    pub fn new(config: &Config) -> Result<Self> {
        let severities = config.severities.iter().map(|(id, level)| Ok((rule(id)?, level.severity())));
        let ignores = config.ignores.iter().map(|ignore| {
            Ok(Ignore {
                rule: ignore.rule.as_ref().map(rule).transpose()?,
                cluster: ignore.cluster,
                group: ignore.group.as_ref().map(pattern).transpose()?,
                workload: ignore.workload.as_ref().map(pattern).transpose()?,
                not_judged: ignore.not_judged.as_ref().map(pattern).transpose()?,
                origin: ignore.origin.clone(),
                is_used: false,
            })
        });
        Ok(Self {
            severities: severities.collect::<Result<_>>()?,
            ignores: ignores.collect::<Result<_>>()?,
            folder: config.shared.folder.clone(),
        })
    }

    /// Returns how many findings it took out.
    pub fn apply(&mut self, findings: &mut Vec<Finding>) -> usize {
        let before = findings.len();
        findings.retain_mut(|finding| {
            let matching = self.ignores.iter_mut().filter(|ignore| ignore.matches(finding));
            let is_ignored = matching.map(|ignore| ignore.is_used = true).count() > 0;
            match self.severities.iter().find(|(rule, _)| rule.id == finding.rule.id) {
                Some((_, None)) => return false,
                // A finding below its rule's severity rests on an estimate or does no harm, and is not raised.
                Some((rule, Some(severity))) if finding.severity < rule.severity => {
                    finding.severity = finding.severity.min(*severity);
                }
                Some((_, Some(severity))) => finding.severity = *severity,
                None => {}
            }
            !is_ignored
        });
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        before - findings.len()
    }

    /// The same for the ledger. A broken file stays, since it fails the run.
    pub fn apply_to_gaps(&mut self, gaps: &mut Vec<Gap>) -> usize {
        let before = gaps.len();
        gaps.retain(|gap| {
            let mut is_kept = true;
            for ignore in &mut self.ignores {
                if gap.cause != Cause::BrokenFile && ignore.covers(gap, &self.folder) {
                    (ignore.is_used, is_kept) = (true, false);
                }
            }
            is_kept
        });
        before - gaps.len()
    }

    /// `was_run` tells whether every cluster that an ignore is for has been checked.
    pub fn unused(&self, was_run: impl Fn(Option<Sym>) -> bool) -> impl Iterator<Item = Notice> {
        let unused = self.ignores.iter().filter(move |ignore| !ignore.is_used && was_run(ignore.cluster));
        unused.map(|ignore| Notice::at(&ignore.origin, "this ignore matches no finding").help("remove it"))
    }
}

impl Ignore {
    /// A path may be written as it is printed, or relative to the config file in `folder`.
    fn covers(&self, gap: &Gap, folder: &Path) -> bool {
        let Some(pattern) = &self.not_judged else { return false };
        let relative = |path: &str| {
            let path = Path::new(path);
            path.strip_prefix(folder).unwrap_or(path).display().to_string().trim_start_matches("./").to_owned()
        };
        let short = match &gap.subject {
            Subject::File(path) => relative(path),
            Subject::Object { kind, name } => format!("{kind} {}", relative(name)),
            other => other.to_string(),
        };
        self.cluster.is_none_or(|cluster| gap.cluster == Some(cluster))
            && [&gap.subject.to_string(), &short, gap.cause.words().id].iter().any(|text| pattern.is_match(text))
    }

    fn matches(&self, finding: &Finding) -> bool {
        let accepts = |pattern: &Option<GlobMatcher>, name: Option<String>| {
            pattern.as_ref().is_none_or(|pattern| name.is_some_and(|name| pattern.is_match(name)))
        };
        self.not_judged.is_none()
            && self.rule.is_none_or(|rule| rule.id == finding.rule.id)
            && self.cluster.is_none_or(|cluster| finding.cluster == Some(cluster))
            && accepts(&self.group, finding.group.map(|group| group.to_string()))
            && accepts(&self.workload, finding.workload.map(|(_, id)| id.to_string()))
    }
}

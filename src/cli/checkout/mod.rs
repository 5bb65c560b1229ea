//! A repository holds more than manifests. This sets aside what is not meant to be read as it stands.

mod charts;
pub mod faults;
pub mod languages;
mod overlays;
mod render;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::render::Job;
use crate::model::gap::{Cause, Gap, Subject};
use crate::settings::config::Target;
use crate::source::{File, Notice, Origin, Result, Sym};

/// The files that were found in folders, and what became of those that are not read.
#[derive(Default)]
pub struct Checkout {
    pub files: Vec<Arc<File>>,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<Notice>,
}

impl Checkout {
    /// Takes out charts and overlays. Each becomes a gap, or with `render` the manifests that it makes.
    pub fn sift(files: Vec<Arc<File>>, target: &Target, namespace: Sym, render: bool) -> Result<Self> {
        let mut checkout = Self { files, ..Self::default() };
        let mut jobs = charts::take(&mut checkout, target, namespace)?;
        jobs.extend(overlays::take(&mut checkout, target, render)?);
        if !render {
            checkout.gaps.extend(jobs.iter().map(|job| job.gap(Cause::NeedsRender)));
            return Ok(checkout);
        }
        for (job, made) in jobs.iter().zip(jobs.par_iter().map(Job::run).collect::<Result<Vec<_>>>()?) {
            match made {
                Ok(files) => checkout.files.extend(files),
                Err(complaint) => {
                    checkout.gaps.push(job.gap(Cause::RenderFailed));
                    checkout.warnings.push(complaint);
                }
            }
        }
        Ok(checkout)
    }
}

/// About the chart or overlay that `file` defines.
fn gap_of(kind: &str, file: &Arc<File>, cause: Cause) -> Gap {
    let folder = folder_of(file).display().to_string();
    let name = folder.strip_prefix("./").unwrap_or(if folder.is_empty() { "." } else { &folder });
    Gap::at(&Origin::text(file, 0..0), cause, Subject::Object { kind: kind.into(), name: name.into() })
}

fn folder_of(file: &File) -> &Path {
    Path::new(&file.name).parent().unwrap_or(Path::new(""))
}

fn base_name(file: &File) -> &str {
    Path::new(&file.name).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// One spelling for each file or folder that exists.
fn real(path: &Path) -> Option<PathBuf> {
    Path::new(".").join(path).canonicalize().ok()
}

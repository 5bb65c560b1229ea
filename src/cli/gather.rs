//! Which files are read: those named, and those that a Scenario among them names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::checkout::{Checkout, faults, languages};
use super::load::Loader;
use crate::input::recordings::Recordings;
use crate::input::{Input, Reader, scenario};
use crate::model::gap::{Cause, Gap, Subject};
use crate::model::time::Time;
use crate::model::workload::Kind;
use crate::settings::scenario::{Action, Scenario};
use crate::source::folder::tidy;
use crate::source::{Doc, Error, Exclude, File, Files, Origin, Result, Saved, Sym, is_encrypted};

/// A file that is named outright must be sound. Of those in folders, the broken ones are listed in the result.
pub fn read(paths: &[PathBuf], loader: &Loader) -> Result<Input> {
    let target = &loader.target;
    let mut exclude = Exclude::new(&target.folder, target.exclude.iter().map(|it| (it.value.as_str(), &it.origin)))?;
    loader.left_out.iter().for_each(|path| exclude.add_path(path));
    let mut source = Files::excluding(exclude);
    let (mut order, mut named, mut found, mut unreadable) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for path in paths {
        if path.is_dir() {
            let (files, more) = source.search(path)?;
            order.extend_from_slice(&files);
            found.extend(files);
            unreadable.extend(more);
        } else {
            let files = source.read(path)?;
            order.extend_from_slice(&files);
            named.extend(files);
        }
    }
    let Checkout { files: kept, mut gaps, warnings } =
        Checkout::sift(found, target, loader.namespace(), loader.setup.render)?;
    // A later definition replaces an earlier one, so the order of the command line is kept. What was rendered is last.
    let mut wanted: FxHashSet<_> = named.iter().chain(&kept).map(Arc::as_ptr).collect();
    let mut files: Vec<Arc<File>> =
        order.into_iter().chain(kept).filter(|file| wanted.remove(&Arc::as_ptr(file))).collect();

    let mut broken = Vec::new();
    for (path, error) in unreadable {
        let subject = Subject::File(path.display().to_string().into());
        if is_encrypted(&path) {
            gaps.push(Gap::new(Cause::EncryptedFile, subject));
        } else {
            gaps.push(Gap::new(Cause::BrokenFile, subject));
            broken.push(error);
        }
    }
    let (mut is_first_try, mut set_aside) = (true, Vec::new());
    let is_found = |file: &&Arc<File>| !named.iter().any(|other| Arc::ptr_eq(file, other));
    let mut input = loop {
        let error = match read_files(files.clone(), &named, source.clone(), loader) {
            Ok(input) => {
                let workloads = input.kubernetes.objects.workloads.iter();
                let unfilled = workloads
                    .filter(|it| !matches!(it.kind, Kind::Custom(_)) && faults::asks_for_a_placeholder(&it.template));
                let unfilled: Vec<&Arc<File>> = unfilled.filter_map(|it| it.origin.file()).filter(is_found).collect();
                let templates: Vec<_> =
                    files.extract_if(.., |file| unfilled.iter().any(|it| Arc::ptr_eq(it, file))).collect();
                if templates.is_empty() {
                    break input;
                }
                gaps.extend(templates.iter().map(|file| Gap::in_file(&Origin::text(file, 0..0), Cause::Template)));
                continue;
            }
            Err(error) => error,
        };
        let alone = |file: &Arc<File>| Some((file.clone(), loader.reader().try_alone(file).err()?));
        let mut faulty: Vec<(Arc<File>, Error)> = Vec::new();
        if std::mem::take(&mut is_first_try) {
            faulty = files.par_iter().filter(is_found).filter_map(alone).collect();
        }
        if faulty.is_empty() {
            // The fault shows only beside the other files. Of several Scenarios, none is to blame.
            let at_fault = error.origin.as_ref().and_then(Origin::file).filter(is_found);
            let is_read = |file: &&Arc<File>| files.iter().any(|other| Arc::ptr_eq(file, other));
            match at_fault.filter(is_read) {
                Some(file) if scenario::find(file).is_ok_and(|found| found.is_empty()) => {
                    faulty.push((file.clone(), error.clone()));
                }
                _ => return Err(error),
            }
        }
        for (file, error) in faulty {
            files.retain(|other| !Arc::ptr_eq(other, &file));
            let gap = faults::gap(&file, &error);
            if gap.cause == Cause::BrokenFile {
                broken.push(error);
            } else {
                set_aside.push(error);
            }
            gaps.push(gap);
        }
    };
    // With nothing else in the input, the template is what the user meant us to read.
    if input.files.is_empty() && broken.is_empty() && gaps.len() == set_aside.len() && !set_aside.is_empty() {
        return Err(set_aside.remove(0));
    }
    input.warnings.extend(warnings);
    input.gaps.extend(gaps);
    input.broken = [broken, std::mem::take(&mut input.groups.broken)].concat();
    Ok(input)
}

fn read_files(mut files: Vec<Arc<File>>, named: &[Arc<File>], mut source: Files, loader: &Loader) -> Result<Input> {
    let mut reader = loader.reader();
    // A template of Helm's that made only comments, or a CRD, is nothing that the user named.
    named.iter().filter(|file| !matches!(file.saved, Saved::AsTemplate(_))).for_each(|file| reader.expect(file));
    let mut scenarios = files.iter().map(scenario::find).collect::<Result<Vec<_>>>()?.into_iter().flatten();
    let mut scenario = scenarios.next();
    if let (Some(first), Some(second)) = (&scenario, scenarios.next()) {
        let message = format!("the input has more than one Scenario; another is at {}", first.origin.brief());
        return Err(Error::at(&second.origin, message).help("name the one to use, not the folder"));
    }
    if let Some(scenario) = &scenario {
        for input in &scenario.inputs {
            let path = beside(&input.origin, input.value);
            files.extend(open(&path, &mut source, &mut reader).map_err(|error| at(&input.origin, error))?);
        }
        // What an event applies later is not there at the start, even if it lies in the same folder.
        let later: Vec<PathBuf> = applied_files(scenario).filter_map(|path| path.canonicalize().ok()).collect();
        files.retain(|file| {
            later.is_empty()
                || !Path::new(&file.name)
                    .canonicalize()
                    .is_ok_and(|path| later.iter().any(|later| path.starts_with(later)))
        });
    }
    reader.read(&files)?;
    let mut input = reader.finish()?;
    account_for(&mut source, &mut input);
    if source.passed_over > 0 {
        input.passed_over.insert("other file(s)".into(), source.passed_over);
    }
    scenario.iter_mut().try_for_each(|scenario| read_applied(scenario, &mut input))?;
    (input.scenario, input.files) = (scenario, files);
    Ok(input)
}

/// `near` is a time that the user gave, for a log that does not tell its year.
pub fn read_with_recordings(paths: &[PathBuf], namespace: Sym, near: Option<Time>) -> Result<(Input, Recordings)> {
    let (mut source, mut reader) = (Files::with_recordings(), Reader::with_recordings(namespace));
    for path in paths {
        let files = open(path, &mut source, &mut reader)?;
        reader.read(&files)?;
    }
    let (mut input, recordings) = reader.finish_with_recordings(near)?;
    account_for(&mut source, &mut input);
    Ok((input, recordings))
}

fn open(path: &Path, source: &mut Files, reader: &mut Reader) -> Result<Vec<Arc<File>>> {
    let files = source.read(path)?;
    if !path.is_dir() {
        files.iter().for_each(|file| reader.expect(file));
    }
    Ok(files)
}

/// Adds what was found in folders and not read.
fn account_for(source: &mut Files, input: &mut Input) {
    input.warnings.splice(0..0, source.take_warnings());
    for path in source.unread() {
        input.gaps.push(Gap::new(Cause::IgnoredFile, Subject::File(path.display().to_string().into())));
    }
    input.gaps.extend(languages::gaps(source));
    // Terraform's modules are followed wherever they lie.
    let followed: FxHashSet<PathBuf> = input.group_files.iter().map(|file| tidy(Path::new(&file.name))).collect();
    for (folder, files) in source.hidden_folders() {
        let (mut has_groups, mut has_pods) = (false, false);
        for (_, text) in files.filter(|(path, _)| !followed.contains(&tidy(path))) {
            has_groups |= faults::speaks_of_groups(&text);
            has_pods |= text.contains("apiVersion") && text.contains("containers");
        }
        if has_groups || has_pods {
            let subject = Subject::File(folder.display().to_string().into());
            input.gaps.push(Gap::new(Cause::HiddenFolder { has_groups }, subject));
        }
    }
}

/// A path that is written in a file is relative to that file.
fn beside(origin: &Origin, path: Sym) -> PathBuf {
    origin.file().and_then(|file| Path::new(&file.name).parent()).unwrap_or(Path::new("")).join(&*path)
}

fn at(origin: &Origin, error: Error) -> Error {
    Error { origin: error.origin.or_else(|| Some(origin.clone())), ..error }
}

fn applied_files(scenario: &Scenario) -> impl Iterator<Item = PathBuf> + '_ {
    scenario.events.iter().filter_map(|event| match &event.action {
        Action::Apply(apply) => apply.file.map(|file| beside(&event.origin, file)),
        _ => None,
    })
}

fn read_applied(scenario: &mut Scenario, input: &mut Input) -> Result<()> {
    for event in &mut scenario.events {
        let Action::Apply(apply) = &mut event.action else { continue };
        let mut reader = Reader::following(input);
        if let Some(file) = apply.file {
            reader.read(
                &Files::default().read(&beside(&event.origin, file)).map_err(|error| at(&event.origin, error))?,
            )?;
        }
        if let Some(inline) = &apply.inline {
            reader.read_doc(&Doc::new(inline.get(), event.origin.key("objects")))?;
        }
        let applied = reader.finish()?;
        let objects = applied.kubernetes.objects;
        let counts = [
            objects.workloads.len(),
            objects.pods.len(),
            objects.nodes.len(),
            objects.budgets.len(),
            objects.claims.len(),
            objects.volumes.len(),
            objects.storage_classes.len(),
        ];
        if !applied.groups.groups.is_empty() {
            return Err(Error::at(&event.origin, "apply cannot change node groups").help("use resize or retag"));
        }
        if counts == [0; 7] {
            return Err(Error::at(
                &event.origin,
                "apply needs a \"file\" or \"objects\" with workloads, pods, nodes, budgets or storage",
            ));
        }
        input.warnings.extend(applied.warnings);
        input.gaps.extend(applied.gaps);
        *apply.objects = objects;
    }
    Ok(())
}

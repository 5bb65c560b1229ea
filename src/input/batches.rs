//! Reads the documents of JSON and YAML files in parallel, and gathers them in written order.

use std::sync::Arc;

use rayon::prelude::*;

use super::table::recognise;
use super::{Document, Reader, kubernetes};
use crate::settings::kinds::KnownKind;
use crate::source::{Chunk, Error, File, LARGE, Oddities, Result, Sym, split_by_guess};

/// Documents parsed at a time. Only what is distinct outlives its batch, which bounds memory on a large dump.
const BATCH: usize = 1024;

/// Of those, the documents that one thread takes at a time.
const RUN: usize = 64;

/// What has been read of some chunks.
#[derive(Default)]
struct Parsed {
    documents: Vec<Document>,
    /// They are kept apart so that their order does not depend on how a list was cut.
    oddities: Oddities,
    /// The file of each chunk that tells of node groups.
    group_files: Vec<Arc<File>>,
}

struct Failure {
    error: Error,
    /// The fault may be the guess's and not the file's.
    is_guessed: bool,
}

impl Reader {
    pub(super) fn read_structured(&mut self, files: &[&Arc<File>]) -> Result<()> {
        self.read_guessing(files, LARGE)
    }

    /// Guesses at the items of lists of `large` bytes or more, and starts again without guesses if one fails.
    fn read_guessing(&mut self, files: &[&Arc<File>], large: usize) -> Result<()> {
        let before = self.kubernetes.clone();
        let mut rest = self.collect_objects(files, large);
        if rest.as_ref().is_err_and(|failure| failure.is_guessed) {
            self.kubernetes = before;
            rest = self.collect_objects(files, usize::MAX);
        }
        let Parsed { documents, oddities, mut group_files } = rest.map_err(|failure| failure.error)?;
        group_files.dedup_by(|a, b| Arc::ptr_eq(a, b));
        self.rest.group_files.extend(group_files);
        self.add_oddities(oddities);
        documents.into_iter().for_each(|document| self.add(document));
        Ok(())
    }

    /// Changes nothing but `self.kubernetes`, and returns the documents that do not belong there.
    fn collect_objects(&mut self, files: &[&Arc<File>], large: usize) -> Result<Parsed, Failure> {
        let (mut chunks, mut unsplit) = (Vec::new(), None);
        for split in files.par_iter().map(|file| split_by_guess(file, large)).collect::<Vec<_>>() {
            match split {
                Ok(more) => chunks.extend(more),
                Err(error) => {
                    // It waits its turn, so that the error is that of the first faulty file whatever was guessed.
                    unsplit = Some(Failure { error, is_guessed: false });
                    break;
                }
            }
        }
        let (namespace, kinds) = (self.namespace, self.rest.kinds.clone());
        let parse = |batch: &[Chunk]| -> Vec<_> {
            batch.par_chunks(RUN).map(|run| parse_run(run, namespace, &kinds)).collect()
        };
        self.kubernetes.reserve(chunks.len());
        // One batch is gathered while the next is parsed.
        let (mut parsed, mut rest) = (Vec::new(), Parsed::default());
        for batch in chunks.chunks(BATCH).chain([&[][..]]) {
            let gather = |run: Result<Parsed, Failure>| {
                let Parsed { documents, oddities, group_files } = run?;
                rest.group_files.extend(group_files);
                rest.oddities.warnings.extend(oddities.warnings);
                rest.oddities.lost_objects.extend(oddities.lost_objects);
                for document in documents {
                    match document {
                        Document::Kubernetes(object) => self.kubernetes.add(object),
                        other => rest.documents.push(other),
                    }
                }
                Ok(())
            };
            let gathered: Result<(), Failure>;
            (gathered, parsed) = rayon::join(|| parsed.into_iter().try_for_each(gather), || parse(batch));
            gathered?;
        }
        unsplit.map_or(Ok(rest), Err)
    }
}

fn parse_run(chunks: &[Chunk], namespace: Sym, kinds: &[Arc<KnownKind>]) -> Result<Parsed, Failure> {
    let mut parsed = Parsed { documents: Vec::with_capacity(chunks.len()), ..Parsed::default() };
    for chunk in chunks {
        // Most of a dump is pods, which are spared every pass over their text but one.
        if let Some(pod) = chunk.unchecked().and_then(|doc| kubernetes::read_dumped(&doc)) {
            parsed.documents.push(Document::Kubernetes(pod));
            continue;
        }
        let namespace = chunk.file().and_then(|file| file.namespace).unwrap_or(namespace);
        let read = chunk.read_and_warn(&mut parsed.oddities, |doc| {
            recognise(doc, chunk.list_kind, namespace, kinds, chunk.depth())
        });
        let read = read.map_err(|error| Failure { error, is_guessed: chunk.is_guessed })?;
        if read.iter().any(|document| matches!(document, Document::Group(_))) {
            parsed.group_files.extend(chunk.file().cloned());
        }
        parsed.documents.extend(read);
    }
    kubernetes::drop_repeats(parsed.documents.iter_mut().filter_map(|document| match document {
        Document::Kubernetes(object) => Some(object),
        _ => None,
    }));
    Ok(parsed)
}

#[cfg(test)]
mod tests;

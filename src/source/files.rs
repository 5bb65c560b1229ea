//! Which files are read.

use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::{Error, Exclude, File, Notice, Result, Saved, folder, rendered, split};

/// What is read from a folder. A file that is named outright is read whatever its name.
const EXTENSIONS: &[&str] = &["json", "yaml", "yml", "tfstate", "tf", "tofu"];

/// What `replay` reads from a folder as well.
const RECORDING_EXTENSIONS: &[&str] = &["log", "txt", "jsonl", "ndjson", "csv", "gz"];

/// A file with none of these words in it is not in any format that we read.
const SIGNS: &[&str] = &[
    "apiVersion",
    "kind:",
    "\"kind\"",
    "\"items\"",
    "format_version",
    "terraform_version",
    "cluster-autoscaler",
    "AutoScaling",
    "LaunchTemplate",
    "LaunchConfiguration",
    "InstanceType",
    "Subnet",
    "nodegroup",
    "fargateProfile",
    "machineType",
    "autoscaling",
];

/// Hidden folders that tools keep for themselves.
const TOOL_FOLDERS: &[&str] =
    &[".git", ".github", ".terraform", ".terragrunt-cache", ".terragrunt-stack", ".cache", ".venv", ".direnv", ".yarn"];

/// How much of a file that is left out is searched for a sign that it matters.
const GLANCE: u64 = 256 << 10;

/// How many files of a hidden folder are.
const MOST_GLANCES: usize = 2000;

type Unreadable = (PathBuf, Error);

/// Reads paths, each file once however often it is named.
#[derive(Clone, Default)]
pub struct Files {
    seen: HashSet<PathBuf>,
    takes_recordings: bool,
    exclude: Exclude,
    warnings: Vec<Notice>,
    ignored: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    other_formats: Vec<PathBuf>,
    /// How many files in folders were plainly not ours.
    pub passed_over: usize,
}

impl Files {
    /// Also takes logs and other text from folders.
    pub fn with_recordings() -> Self {
        Self { takes_recordings: true, ..Self::default() }
    }

    pub fn excluding(exclude: Exclude) -> Self {
        Self { exclude, ..Self::default() }
    }

    /// The files not yet read under `path`: a file, a folder (in name order) or `-` for standard input.
    pub fn read(&mut self, path: &Path) -> Result<Vec<Arc<File>>> {
        if !path.is_dir() {
            return match self.read_one(path)? {
                Some(file) if file.text.trim().is_empty() => Err(Error::new(format!("{} is empty", file.name))),
                Some(file) if file.saved == Saved::Nowhere => Ok(rendered::split_piped(&file)),
                file => Ok(file.into_iter().collect()),
            };
        }
        let (files, unreadable) = self.search(path)?;
        unreadable.into_iter().next().map_or(Ok(files), |(_, error)| Err(error))
    }

    /// The files not yet read in a folder, and those among them that are not text.
    pub fn search(&mut self, folder: &Path) -> Result<(Vec<Arc<File>>, Vec<Unreadable>)> {
        let (mut files, mut unreadable) = (Vec::new(), Vec::new());
        for path in self.walk(folder)? {
            if !self.is_wanted(&path) {
                self.passed_over += 1;
                self.other_formats.push(path);
                continue;
            }
            match self.read_one(&path) {
                Err(error) => unreadable.push((path, error)),
                Ok(None) => {}
                Ok(Some(file)) if file.text.trim().is_empty() && !is_often_empty(&path) => {
                    self.warnings.push(Notice::new(format!("{} is empty", file.name)))
                }
                Ok(Some(file)) if file.text.trim().is_empty() || self.is_broken_and_foreign(&file) => {
                    self.passed_over += 1
                }
                Ok(Some(file)) => files.push(file),
            }
        }
        Ok((files, unreadable))
    }

    /// The files in a folder that are neither hidden nor ignored.
    fn walk(&mut self, folder: &Path) -> Result<Vec<PathBuf>> {
        // Outside a repository, only the ignore files inside the folder apply.
        let is_in_repository =
            folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").exists()));
        let is_excluded = self.exclude.within(folder);
        let skips = is_excluded.clone();
        let walk = ignore::WalkBuilder::new(folder)
            .filter_entry(move |entry| !skips(entry.path()))
            .git_global(false)
            .parents(is_in_repository)
            .require_git(is_in_repository)
            .follow_links(true)
            .sort_by_file_name(Ord::cmp)
            .build();
        let mut entries = Vec::new();
        for entry in walk {
            match entry {
                Ok(entry) => entries.push(entry.into_path()),
                Err(error) if error.io_error().is_some_and(|io| io.kind() == std::io::ErrorKind::PermissionDenied) => {
                    return Err(Error::new(format!("cannot read {error}")));
                }
                Err(error) if error.is_io() => self.warnings.push(Notice::new(format!("passed over {error}"))),
                // A link to a folder above, which is read anyway.
                Err(_) => {}
            }
        }
        let (folders, files): (Vec<PathBuf>, Vec<PathBuf>) = entries.into_iter().partition(|path| path.is_dir());
        self.note_left_out(&folders, &files, is_excluded);
        Ok(files.into_iter().filter(|path| path.is_file()).collect())
    }

    /// Plans and dumps are often in .gitignore, so leaving one out must not be silent.
    fn note_left_out(&mut self, folders: &[PathBuf], found: &[PathBuf], is_excluded: impl Fn(&Path) -> bool) {
        let found: HashSet<&PathBuf> = found.iter().collect();
        let listed = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let mut others: Vec<PathBuf> = listed.map(|entry| entry.path()).filter(|path| !found.contains(path)).collect();
        others.sort();
        for path in others.into_iter().filter(|path| !is_excluded(path)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with('.') {
                if path.is_dir() && !TOOL_FOLDERS.contains(&&*name) {
                    self.hidden.push(path);
                }
            } else if self.is_wanted(&path) && path.is_file() && may_be_ours(&path) {
                self.ignored.push(path);
            }
        }
    }

    /// Each hidden folder, with the beginnings of the files in it that would have been read and were not.
    pub fn hidden_folders(&self) -> impl Iterator<Item = (&PathBuf, impl Iterator<Item = (PathBuf, String)>)> {
        self.hidden.iter().map(move |hidden| {
            let files = folder::files_in(hidden, 8).take(MOST_GLANCES);
            let unread = files.filter(move |path| self.is_wanted(path) && !self.has_read(path));
            (hidden, unread.map(|path| (path.clone(), glance(&path))))
        })
    }

    pub fn has_read(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.seen.contains(&path))
    }

    pub fn take_warnings(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.warnings)
    }

    /// The files that an ignore file kept out, and that were not named as well.
    pub fn unread(&self) -> impl Iterator<Item = &PathBuf> {
        self.ignored.iter().filter(|path| !self.has_read(path))
    }

    /// The files that were passed over for their names.
    pub fn in_other_formats(&self) -> &[PathBuf] {
        &self.other_formats
    }

    /// Such as a tsconfig.json with comments. A broken file that may be ours is left for its reader to refuse.
    fn is_broken_and_foreign(&self, file: &Arc<File>) -> bool {
        let is_structured = [".json", ".yaml", ".yml"].iter().any(|ending| file.name.ends_with(ending));
        let parses = || split(file).is_ok_and(|chunks| chunks.iter().all(|chunk| chunk.read(|_| Ok(())).is_ok()));
        is_structured && !self.takes_recordings && !SIGNS.iter().any(|sign| file.text.contains(sign)) && !parses()
    }

    fn read_one(&mut self, path: &Path) -> Result<Option<Arc<File>>> {
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(None);
        }
        read_file(path).map(Some)
    }

    fn is_wanted(&self, path: &Path) -> bool {
        let has = |path: &Path, extensions: &[&str]| {
            path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
        };
        let inner = path.with_extension("");
        // A rotated log is autoscaler.log.1, or 0.log.20260102-150405.
        let is_recording = has(path, RECORDING_EXTENSIONS) || has(&inner, &["log"]);
        has(path, EXTENSIONS)
            || path.ends_with("terragrunt.hcl")
            || (has(path, &["gz"]) && has(&inner, EXTENSIONS))
            || (self.takes_recordings && is_recording)
    }
}

/// The beginning of a file, as far as it is text.
pub fn glance(path: &Path) -> String {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(GLANCE).read_to_end(&mut bytes));
    // Without its zeros, UTF-16 shows the same words.
    read.map(|_| String::from_utf8_lossy(&bytes).replace('\0', "")).unwrap_or_default()
}

/// A lock file is often ignored too.
fn may_be_ours(path: &Path) -> bool {
    !path.file_name().is_some_and(|name| ["package-lock.json", "pnpm-lock.yaml"].iter().any(|lock| name == *lock))
}

/// Whether git-crypt has it locked, or sops has encrypted its values.
pub fn is_encrypted(path: &Path) -> bool {
    let text = glance(path);
    text.starts_with("GITCRYPT") || text.contains("ENC[AES256_GCM,")
}

/// An empty dump or plan is a command that failed. These are only placeholders.
fn is_often_empty(path: &Path) -> bool {
    let is_output =
        path.extension().is_some_and(|ending| ["json", "yaml", "yml", "tfstate", "gz"].iter().any(|it| ending == *it));
    !is_output || path.file_stem().is_some_and(|stem| stem.to_string_lossy().contains("values"))
}

/// One file, or `-` for standard input.
pub fn read_file(path: &Path) -> Result<Arc<File>> {
    let is_piped = path == Path::new("-");
    let (name, bytes) = if is_piped {
        let mut bytes = Vec::new();
        ("standard input".to_owned(), std::io::stdin().read_to_end(&mut bytes).map(|_| bytes))
    } else {
        (path.display().to_string(), read_bytes(path))
    };
    let bytes = bytes.map_err(|error| Error::new(format!("cannot read {name}: {error}")))?;
    let mut file = File::from_bytes(name, bytes)?;
    if is_piped && let Some(file) = Arc::get_mut(&mut file) {
        file.saved = Saved::Nowhere;
    }
    Ok(file)
}

/// A large file is read a piece on each thread, since most of the time goes on the system's fresh pages.
fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    const PIECE: usize = 4 << 20;
    let size = usize::try_from(path.metadata()?.len()).unwrap_or(usize::MAX);
    // Asking first turns a file that cannot fit into an error instead of an abort.
    if size < 2 * PIECE || Vec::<u8>::new().try_reserve_exact(size).is_err() {
        return std::fs::read(path);
    }
    let mut bytes = vec![0; size];
    bytes.par_chunks_mut(PIECE).enumerate().try_for_each(|(at, piece)| {
        let mut file = std::fs::File::open(path)?;
        file.seek(SeekFrom::Start((at * PIECE) as u64))?;
        file.read_exact(piece)
    })?;
    Ok(bytes)
}

//! Writes files beside their place and renames them, so that a failure leaves what was there.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use crate::source::{Error, Result};

/// Hidden, so that what a killed process leaves behind is never read as input.
const PREFIX: &str = ".fromzero-";

/// Creates or replaces a file. It keeps its owner and permissions, and a symbolic link to it stays a link.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        // Opening the old file refuses one that is read-only, which a rename would not.
        let old = match File::options().write(true).open(path) {
            Ok(mut device) if !device.metadata()?.is_file() => return device.write_all(content),
            Ok(old) => Some(old.metadata()?),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let path = follow_links(path);
        let file = temporary_beside(&path)?;
        if let Some(old) = old {
            inherit(file.as_file(), &old)?;
        }
        fill(file, content)?.persist(&path)?;
        Ok(())
    };
    write().map_err(|error| cannot_write(path, error))
}

/// Replaces files that exist. All are written out before the first is renamed, so a full disk or a read-only file
/// changes none.
pub fn replace_all(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let mut ready = Vec::new();
    for (path, content) in files {
        let prepare = || -> io::Result<NamedTempFile> {
            let old = File::options().write(true).open(path)?.metadata()?;
            let file = temporary_beside(&follow_links(path))?;
            inherit(file.as_file(), &old)?;
            fill(file, content)
        };
        ready.push((prepare().map_err(|error| cannot_write(path, error))?, path));
    }
    for (file, path) in ready {
        file.persist(follow_links(path)).map_err(|failure| cannot_write(path, failure.error))?;
    }
    Ok(())
}

/// Adds all of the files to a folder or, if one exists or cannot be written, none.
pub fn add_files(folder: &Path, files: &[(&str, String)]) -> Result<()> {
    files.iter().try_for_each(|(name, _)| refuse_existing(&folder.join(name)))?;
    fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
    let mut ready = Vec::new();
    for (name, text) in files {
        let path = folder.join(name);
        let file = temporary_beside(&path).and_then(|file| fill(file, text.as_bytes()));
        ready.push((file.map_err(|error| cannot_write(&path, error))?, path));
    }
    let mut added = Vec::new();
    for (file, path) in ready {
        if let Err(failure) = file.persist_noclobber(&path) {
            for path in added {
                // The first failure is the one to report.
                let _ = fs::remove_file(path);
            }
            return Err(cannot_write(&path, failure.error));
        }
        added.push(path);
    }
    Ok(())
}

/// Makes a new folder. `extract` is given a scratch folder, which holds an empty one of the same name to fill.
pub fn new_folder(parent: &Path, name: &str, extract: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let folder = parent.join(name);
    refuse_existing(&folder)?;
    let write = || {
        let scratch = Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        fs::create_dir(scratch.path().join(name))?;
        extract(scratch.path())?;
        fs::rename(scratch.path().join(name), &folder)
    };
    write().map_err(|error| cannot_write(&folder, error))
}

fn refuse_existing(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(Error::new(format!("{} exists, and is not overwritten", path.display())).help("name a new folder"));
    }
    Ok(())
}

/// Unlike `canonicalize`, this follows a link to a file that is yet to be made. Opening `path` has ruled out a loop.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(target) = path.read_link() {
        path.pop();
        path.push(target);
    }
    path
}

/// It has the permissions of any new file, where tempfile's own would be private.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    Builder::new().prefix(PREFIX).make_in(path.parent().unwrap_or(path), |path| File::create_new(path))
}

/// Root in a container must not take a checkout's files from their owner.
fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and anyone else who may write the old one still gets a new one.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()));
    }
    file.set_permissions(old.permissions())
}

fn fill(mut file: NamedTempFile, content: &[u8]) -> io::Result<NamedTempFile> {
    file.as_file_mut().write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
}

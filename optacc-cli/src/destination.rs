//! Output destinations. A regular file is replaced atomically, and any other kind is appended to.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::pipe::PipeWriter;

/// The maximum number of symbolic links to follow, as in Linux.
const MAX_SYMLINK_DEPTH: usize = 40;

/// An output path. An existing file is not modified until [`Destination::write`].
pub struct Destination {
    path: PathBuf,
    kind: DestinationKind,
}

#[derive(Clone, Copy, PartialEq)]
enum DestinationKind {
    /// A regular file, or a path that does not exist yet.
    File,
    /// The file or pipe that standard output goes to.
    StandardOutput,
    /// A device, a named pipe or an open descriptor.
    Stream,
}

impl Destination {
    /// Rejects a `path` that is one of the `inputs` or is not writable, before any work is done.
    pub fn new<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let name = path.display();
        if path == "-" {
            bail!("`-` is standard input; name a file, or /dev/stdout");
        }
        // Opening a pipe would block or consume its contents, so only regular files are opened to compare them.
        let is_same = |input: &PathBuf| match input.to_str() {
            Some("-") => path.is_file() && is_open_as(path, Handle::stdin()),
            _ if input.is_file() && path.is_file() => {
                same_file::is_same_file(input, path).unwrap_or(false)
            }
            _ => resolve_path(input) == resolve_path(path),
        };
        if inputs.into_iter().any(is_same) {
            bail!(
                "{name} is already read or written by this command, and would be overwritten; name another file"
            );
        }
        let target = resolve_path(path);
        let kind = match path.metadata() {
            Ok(metadata) if metadata.is_dir() => bail!("{name} is a directory; name a file in it"),
            Ok(_) if is_open_as(path, Handle::stdout()) => DestinationKind::StandardOutput,
            Ok(metadata) if !metadata.is_file() || is_descriptor(&target) => {
                DestinationKind::Stream
            }
            Ok(metadata)
                if metadata.permissions().readonly()
                    || File::options().write(true).open(path).is_err() =>
            {
                bail!("{name} is read-only; make it writable, or name another file")
            }
            _ if target.is_symlink() => {
                bail!("{name} is a link that leads to no file; name another file")
            }
            _ => DestinationKind::File,
        };
        let destination = Self { path: target, kind };
        if kind == DestinationKind::File {
            destination.create_temp_file()?;
        }
        Ok(destination)
    }

    /// As [`Destination::new`], but also adds `path` to `used_paths`, so that no later output can use it.
    pub fn reserve_path<'a>(path: &'a PathBuf, used_paths: &mut Vec<&'a PathBuf>) -> Result<Self> {
        Self::new(path, used_paths.iter().copied()).inspect(|_| used_paths.push(path))
    }

    /// Returns the writer for the summary: `out`, or standard error if one of the `destinations` is standard output.
    pub fn select_summary_writer<'a, 'o>(
        destinations: impl IntoIterator<Item = &'a Self>,
        out: &'o mut dyn Write,
    ) -> Box<dyn Write + 'o> {
        if destinations
            .into_iter()
            .any(|destination| destination.kind == DestinationKind::StandardOutput)
        {
            Box::new(PipeWriter::new(io::stderr()))
        } else {
            Box::new(out)
        }
    }

    pub fn write(&self, text: &str) -> Result<()> {
        let result = match self.kind {
            DestinationKind::File => self.replace_file(self.create_temp_file()?, text),
            DestinationKind::StandardOutput => {
                PipeWriter::new(io::stdout()).write_all(text.as_bytes())
            }
            DestinationKind::Stream => File::options()
                .append(true)
                .open(&self.path)
                .and_then(|mut stream| stream.write_all(text.as_bytes())),
        };
        result.with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn create_temp_file(&self) -> Result<NamedTempFile> {
        let directory = get_parent_directory(&self.path);
        if !directory.is_dir() {
            bail!("cannot write {}, as its directory does not exist", self.path.display());
        }
        // Use the default permissions of a new file, not the owner-only ones of a temporary file.
        let temp_file = tempfile::Builder::new().make_in(directory, |path| File::create_new(path));
        temp_file
            .map_err(|error| io::Error::from(error.kind()))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace_file(&self, mut temp_file: NamedTempFile, text: &str) -> io::Result<()> {
        if let Ok(old_metadata) = self.path.metadata() {
            // Only the superuser can change a file's owner, so other users preserve it by writing in place.
            if copy_owner(temp_file.as_file(), &old_metadata).is_err() {
                return fs::write(&self.path, text);
            }
            temp_file.as_file().set_permissions(old_metadata.permissions())?;
        }
        temp_file.write_all(text.as_bytes())?;
        temp_file.as_file().sync_all()?;
        Ok(temp_file.persist(&self.path).map(drop)?)
    }
}

fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Resolves symbolic links and `..` in `path`, which need not exist. A file descriptor link is not followed.
fn resolve_path(path: &Path) -> PathBuf {
    let canonicalize_parent = |path: &Path| {
        let try_canonicalize =
            || Some(get_parent_directory(path).canonicalize().ok()?.join(path.file_name()?));
        try_canonicalize().unwrap_or_else(|| path.to_owned())
    };
    let follow_link = |link: &PathBuf| {
        let target = link.read_link().ok().filter(|_| !is_descriptor(link))?;
        Some(canonicalize_parent(&get_parent_directory(link).join(target)))
    };
    std::iter::successors(Some(canonicalize_parent(path)), follow_link)
        .take(MAX_SYMLINK_DEPTH)
        .last()
        .unwrap_or_default()
}

/// Whether a resolved path names a file that is already open, as `/dev/stderr` does.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || path.starts_with("/proc") && get_parent_directory(path).ends_with("fd")
}

/// Whether `stream` is the file or pipe at `path`. A terminal or `/dev/null` does not count.
#[cfg(unix)]
fn is_open_as(path: &Path, stream: io::Result<Handle>) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    path.metadata().ok().zip(stream.ok()).is_some_and(|(file, stream)| {
        (file.dev(), file.ino()) == (stream.dev(), stream.ino())
            && !file.file_type().is_char_device()
    })
}

#[cfg(not(unix))]
fn is_open_as(path: &Path, stream: io::Result<Handle>) -> bool {
    path.is_file()
        && stream.is_ok_and(|stream| Handle::from_path(path).is_ok_and(|file| file == stream))
}

#[cfg(unix)]
fn copy_owner(file: &File, old_metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    fchown(file, Some(old_metadata.uid()), Some(old_metadata.gid()))
}

#[cfg(not(unix))]
fn copy_owner(_: &File, _: &Metadata) -> io::Result<()> {
    Ok(())
}

//! Writes the output so that its name never holds half a file, whatever fails and whenever the process is killed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The path that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";
const BUFFER_BYTES: usize = 64 << 10;

/// A buffer in front of any destination.
pub type Sink<'a> = BufWriter<&'a mut dyn Write>;

/// Gives `path` what `contents` writes. A file is written beside its place and then renamed; a device or a pipe cannot
/// be, and is written directly.
pub fn write(path: &Path, contents: impl FnOnce(&mut Sink<'_>) -> io::Result<()>) -> io::Result<()> {
    let fill = |destination: &mut dyn Write| {
        let mut sink = BufWriter::with_capacity(BUFFER_BYTES, destination);
        contents(&mut sink).and_then(|()| sink.flush())
    };
    if path == Path::new(STANDARD_STREAM) {
        return fill(&mut io::stdout().lock());
    }
    let target = match fs::metadata(path) {
        // `/dev/stdout` may lead to a file that the shell holds open.
        Ok(existing) if !existing.is_file() || names_descriptor(path) => return fill(&mut File::create(path)?),
        Ok(_) if path.is_symlink() => fs::canonicalize(path)?,
        _ => path.to_owned(),
    };
    // Opening it here, and not in the library, gives the permissions of any new file and an error without its name.
    let create = |temporary: &Path| File::create_new(temporary);
    let folder = target.parent().unwrap_or(Path::new(""));
    let mut file = tempfile::Builder::new().prefix(".thenar").make_in(folder, create)?;
    fill(file.as_file_mut())?;
    file.persist(&target)?;
    Ok(())
}

/// Whether `path` stands for a file that is already open.
pub fn names_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix))
}

//! Lets our own program run inside the target image, which may have no shell and another libc.

use std::path::Path;
use std::{fs, io};

use crate::check::{LOADER, PROGRAM};

/// Copies this program into a folder, with its loader and libraries.
pub fn install(folder: &Path) -> io::Result<()> {
    fs::copy(std::env::current_exe()?, folder.join(PROGRAM))?;
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mapped = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    for library in mapped {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        // The loader looks for a library by its major version, such as `libc.so.6`.
        let Some(wanted) = regex!(r"^.+\.so\.[0-9]+").find(&name) else { continue };
        let copy = folder.join(if name.starts_with("ld-") { LOADER } else { wanted.as_str() });
        if !copy.exists() {
            fs::copy(library, copy)?;
        }
    }
    Ok(())
}

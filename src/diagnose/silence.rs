//! The comments that silence a lint for one line.

use std::collections::HashSet;

use super::files::Files;

/// A file, a line in it, and a code.
pub type Silenced = HashSet<(String, u32, String)>;

/// A comment applies to its own line, or to the next line if it stands alone. In a map, a comment
/// must stand alone.
pub fn silenced(files: &Files) -> Silenced {
    let comment = regex!(r"#\s*haproxy-preflight:\s*ignore\s+([a-z-]+(?:\s*,\s*[a-z-]+)*)");
    let mut found = Silenced::new();
    for (file, content) in files.bundle.files() {
        for (number, line) in (1..).zip(content.text().lines()) {
            let Some(codes) = comment.captures(line) else { continue };
            let number = number + u32::from(line.trim_start().starts_with('#'));
            found
                .extend(codes[1].split(',').map(|it| (file.clone(), number, it.trim().to_owned())));
        }
    }
    found
}

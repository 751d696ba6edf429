//! The bundle that is being built, and which resource added each file.

use std::collections::HashMap;

use crate::api::{Culprit, Reason};
use crate::candidate::{Bundle, Origin, SIZE_CEILING};
use crate::render::Error;
use crate::render::file_name::FileName;
use crate::render::scope::Scope;
use crate::render::text::Text;

pub fn check_ceiling(bytes: usize, field: &str, at: &Scope) -> Result<(), Error> {
    at.require(
        bytes <= SIZE_CEILING,
        field,
        "makes the files many times larger than a Secret can hold",
    )
    .map_err(|error| error.because(Reason::BundleTooLarge))
}

#[derive(Default)]
pub struct Store {
    bundle: Bundle,
    bytes: usize,
    claims: HashMap<String, Claim>,
}

struct Claim {
    owner: Culprit,
    field: String,
    /// What a crt-list declares. Its file also has the lines of all lists before it.
    declared: Option<String>,
}

impl Store {
    /// Stores the file that the field `name` of `at` names.
    pub fn add(&mut self, name: FileName, text: Text, at: &Scope) -> Result<(), Error> {
        self.add_declared(name, text, None, at)
    }

    pub fn into_bundle(self) -> Bundle {
        self.bundle
    }

    /// For a crt-list, `declared` is its own lines, by which two lists of one name are compared.
    pub fn add_declared(
        &mut self,
        FileName(name): FileName,
        mut text: Text,
        declared: Option<String>,
        at: &Scope,
    ) -> Result<(), Error> {
        let claim = Claim { owner: at.owner.clone(), field: at.to_string(), declared };
        if let Some(earlier) = self.claims.get(&name) {
            let same_bytes = self.bundle.get(&name).is_some_and(|it| it.bytes() == text.bytes);
            let both_lists = earlier.declared.is_some() && claim.declared.is_some();
            let agree = if both_lists { earlier.declared == claim.declared } else { same_bytes };
            if !agree && earlier.owner != claim.owner {
                let Claim { owner, field, .. } = earlier;
                let problem = format!("{owner} gives {name} other content, in {field}");
                return Err(at.refuse("name", &problem).because(Reason::FileConflict));
            }
            if !agree && !both_lists {
                at.warn(
                    "name",
                    &format!("replaces the content that {} gives {name}", earlier.field),
                );
            }
            // Bytes that also came from a Secret stay secret.
            let spans = self.bundle.source_map.spans(&name);
            if same_bytes && spans.iter().any(|(_, origin)| origin.is_secret()) {
                return Ok(());
            }
        }
        self.bytes += text.bytes.len();
        self.bytes -= self.bundle.get(&name).map_or(0, |replaced| replaced.bytes().len());
        check_ceiling(self.bytes, "name", at)?;
        if text.origins.is_empty() {
            text.origins.push((1, Origin::rendered(at.owner.clone())));
        }
        let inserted = self.bundle.insert(&name, text.bytes.into(), text.origins);
        inserted.map_err(|error| at.refuse("name", &error.to_string()).because(error.reason()))?;
        self.claims.insert(name, claim);
        Ok(())
    }
}

//! `history`: what has been in service, and what one revision changed.

use clap::builder::styling::Style;
use kube::ResourceExt;
use serde_json::json;

use super::connection::{Connection, Session};
use super::output::{Format, heading, table};
use super::{Exit, Failure, diff};
use crate::api::{ChangedObject, ConfigGate, RevisionEntry};
use crate::candidate::{Bundle, Digest};
use crate::revision::{self, Listed};

#[derive(clap::Args)]
pub struct Args {
    /// A ConfigGate, or its Instance
    name: String,
    /// Show how this revision differs from the one before it
    revision: Option<u32>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args, connection: Connection) -> Result<Exit, Failure> {
    let session = args.connection.or(connection).open().await?;
    let gate = session.gate(&args.name).await?;
    let Some(number) = args.revision else {
        args.output.print(&json!({"revisions": revisions(&gate)}), || list(&gate))?;
        return Ok(Exit::Valid);
    };
    let shelf = revision::list(&session.client, &gate).await?;
    let listed = shelf.get(number).ok_or_else(|| not_stored(&gate, number))?;
    let (from, before) = match shelf.revisions.iter().find(|it| it.number() < number) {
        Some(it) => (format!("revision-{}", it.number()), files(&session, &gate, it).await?),
        None => (String::new(), Bundle::default()),
    };
    let after = files(&session, &gate, listed).await?;
    let diff = diff::between((&from, &before), (&format!("revision-{number}"), &after));
    let text = || diff.lines().map(|line| diff::coloured(line) + "\n").collect();
    args.output.print(&json!({"revision": listed.record.entry, "diff": diff}), text)?;
    Ok(Exit::Valid)
}

/// Reads them from the status, so that a user who can't read Secrets sees them too.
pub fn revisions(gate: &ConfigGate) -> &[RevisionEntry] {
    gate.status.as_ref().map_or(&[], |status| &status.revisions)
}

pub fn not_stored(gate: &ConfigGate, number: u32) -> Failure {
    let stored = Vec::from_iter(revisions(gate).iter().rev().map(|it| it.number.to_string()));
    let stored = if stored.is_empty() { "none".to_owned() } else { stored.join(", ") };
    Failure::usage(format!(
        "ConfigGate {} has no revision {number}; it has {stored}",
        gate.name_any()
    ))
}

async fn files(session: &Session, gate: &ConfigGate, listed: &Listed) -> Result<Bundle, Failure> {
    let damaged = format!("revision {} doesn't match its digest", listed.number());
    let loaded = revision::load(&session.client, gate, listed).await?;
    Ok(loaded.ok_or_else(|| Failure::new(Exit::Unchecked, damaged))?.files)
}

fn list(gate: &ConfigGate) -> String {
    let all = revisions(gate);
    if all.is_empty() {
        return format!("ConfigGate {} has stored no revision\n", gate.name_any());
    }
    let mut rows = vec![heading(&["REVISION", "FROM", "UNTIL", "DIGEST", "CHANGES"])];
    for entry in all {
        let until = match all.iter().find(|next| next.number.checked_sub(1) == Some(entry.number)) {
            Some(next) => next.time.0.to_string(),
            None if entry.number == all[0].number => "now".to_owned(),
            None => "unknown".to_owned(),
        };
        let is_pinned = gate.pinned_revision() == Some(entry.number);
        let number = format!("{}{}", entry.number, if is_pinned { " (pinned)" } else { "" });
        let digest = Digest::short(&entry.digest).to_owned();
        rows.push((
            Style::new(),
            vec![number, entry.time.0.to_string(), until, digest, changes(entry)],
        ));
    }
    table(&rows)
}

fn changes(entry: &RevisionEntry) -> String {
    let describe = |ChangedObject { object, change, manager }: &ChangedObject| {
        let by = manager.as_ref().map(|manager| format!(" by {manager}")).unwrap_or_default();
        format!("{object} {}{by}", format!("{change:?}").to_lowercase())
    };
    let mut parts = Vec::from_iter(entry.changes.iter().map(describe));
    parts.extend((entry.more_changes > 0).then(|| format!("{} more", entry.more_changes)));
    match entry.restores {
        // Its changes are those of the restored revision, so they would name the wrong people.
        Some(number) => format!("restores revision {number}"),
        None if parts.is_empty() => "-".to_owned(),
        None => parts.join(", "),
    }
}

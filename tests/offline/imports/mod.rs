//! Imports point one way: between folders as docs/architecture.md says, and never in a circle.

mod graph;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::check_support::entries;
use crate::platform_support::{path, read};
use graph::{Crate, Edges};

fn load(root: &Path) -> Crate {
    Crate::load(root, &|file| fs::read_to_string(path("").join(file)).ok())
}

fn reaches(edges: &Edges, from: &PathBuf, goal: &PathBuf) -> bool {
    let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
    while let Some(file) = next.pop() {
        if seen.insert(file) {
            let onwards = edges.range((file.clone(), PathBuf::new())..).map(|(edge, _)| edge);
            next.extend(onwards.take_while(|(user, _)| user == file).map(|(_, used)| used));
        }
    }
    seen.contains(goal)
}

/// A line for each use that is part of a circle.
fn circles(edges: &Edges) -> Vec<String> {
    let circular = edges.iter().filter(|((user, used), _)| reaches(edges, used, user));
    let line = |((user, used), names): (&(PathBuf, PathBuf), _)| {
        format!("{} uses {} for {names:?}", user.display(), used.display())
    };
    circular.map(line).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let programs = entries(&path("e2e/src/bin")).into_iter().map(|program| {
        let root = if program.is_dir() { program.join("main.rs") } else { program };
        root.strip_prefix(path("")).unwrap().to_owned()
    });
    let roots = ["src/lib.rs", "e2e/src/lib.rs"].map(PathBuf::from).into_iter().chain(programs);
    let found: Vec<_> = roots.flat_map(|root| circles(&load(&root).edges())).collect();
    assert!(found.is_empty(), "these uses form circles:\n{}", found.join("\n"));
}

#[test]
fn imports_follow_the_table_of_folders() {
    let page = read("docs/architecture.md");
    let (_, table) = page.split_once("| folder of `src/` |").unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)` \|.*\| ([^|]*) \|$").unwrap();
    let rows = row.captures_iter(table.split("\n\n").next().unwrap()).map(|it| it.extract());
    let allowed: BTreeMap<_, _> = rows.map(|(_, [folder, uses])| (folder, uses)).collect();

    let library = load(Path::new("src/lib.rs"));
    assert_eq!(Vec::from_iter(allowed.keys().copied()), Vec::from_iter(library.top_modules()));
    let folder = |file: &Path| file.with_extension("").iter().nth(1).unwrap().display().to_string();
    for ((user, used), names) in library.edges() {
        let (from, to) = (folder(&user), folder(&used));
        let is_allowed = from == to || allowed[&*from].split(", ").any(|it| it == to);
        assert!(is_allowed, "{} uses {to} for {names:?}", user.display());
    }
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    // `a` uses `b`. Each case is the rest of `b`, and whether that closes a circle.
    for (b, is_circle) in [
        ("", false),
        ("use super::a::A;", true),
        ("use crate::folder::{a::{self, A as Other}};", true),
        ("use super::A;", true),
        ("use super::a; fn f() { a::make() }", true),
        ("use super::*; fn f() { make() }", true),
        ("fn f(_: Vec<crate::folder::A>) {}", true),
        ("fn f() { use super::make; make() }", true),
        ("fn f() { println!(\"{:?}\", [super::make()]) }", true),
        ("mod inner { use super::super::Derived; }", true),
        ("use super::Declared;", true),
        ("use crate::folder::Outer;", true),
        ("use super::*; fn f(make: u8) -> u8 { make }", false),
        ("pub use super::A;", false),
        ("use super::Old;", false),
        ("use other_crate::a::A;", false),
        ("#[cfg(test)] mod tests { use crate::folder::A; }", false),
    ] {
        let b = format!("pub struct B; {b}");
        let files = [
            ("lib.rs", "mod folder;"),
            (
                "folder/mod.rs",
                "mod a; mod b; mod deprecated; pub use {a::*, b::B, deprecated::Old}; \
                 pub struct Outer(A);",
            ),
            (
                "folder/a.rs",
                "pub struct A(super::B); pub fn make() {} declare!(Declared { X }); \
                 #[kube(kind = \"Derived\")] pub struct Spec;",
            ),
            ("folder/b.rs", &b),
            ("folder/deprecated.rs", "pub type Old = super::A;"),
        ];
        let read =
            |file: &Path| files.iter().find(|it| file == Path::new(it.0)).map(|it| it.1.to_owned());
        let found = circles(&Crate::load(Path::new("lib.rs"), &read).edges());
        assert_eq!(!found.is_empty(), is_circle, "{b}: {found:?}");
    }
}

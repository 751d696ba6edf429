//! Which file of a crate uses an item of which other file.
//!
//! A use leads to the file that defines the item, through any re-exports. A method call names no
//! path, so it is not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

type Segments = Vec<String>;

/// For a file and another that it uses, the names of the items.
pub type Edges = BTreeMap<(PathBuf, PathBuf), BTreeSet<String>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    defined: BTreeSet<String>,
    /// Each name that a `use` brings in, with its path. A glob has the name `*`.
    imports: Vec<(String, Segments)>,
    /// The paths that its code names.
    used: BTreeSet<Segments>,
    /// Variables and parameters, which may have the name of a function.
    variables: BTreeSet<String>,
}

/// The modules of one crate, by their paths.
#[derive(Default)]
pub struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    /// Follows the `mod` declarations from `root`. `read` gives a file's text, if it exists.
    pub fn load(root: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Self {
        let mut modules = Self::default();
        let folder = root.parent().unwrap();
        let mut reader = Reader { modules: &mut modules, read, folder, at: Vec::new() };
        reader.module().file = root.to_owned();
        reader.read_file(root);
        modules
    }

    pub fn top_modules(&self) -> impl Iterator<Item = &String> {
        self.0.keys().filter(|path| path.len() == 1).flatten()
    }

    pub fn edges(&self) -> Edges {
        let mut edges = Edges::new();
        for (at, module) in self.0.iter().filter(|(_, it)| !it.file.ends_with("deprecated.rs")) {
            let is_variable =
                |path: &Segments| path.len() == 1 && module.variables.contains(&path[0]);
            for path in module.used.iter().filter(|path| !is_variable(path)) {
                let found = self.definition(at, path, &mut Vec::new());
                if let Some((file, name)) = found.filter(|(file, _)| **file != module.file) {
                    edges.entry((module.file.clone(), file.clone())).or_default().insert(name);
                }
            }
        }
        edges
    }

    /// The file and name of the item that `path` means in the module `at`. Nothing for a module,
    /// or for an item of another crate. `open` has the names that are being looked up already.
    fn definition(
        &self,
        at: &[String],
        path: &[String],
        open: &mut Vec<Segments>,
    ) -> Option<(&PathBuf, String)> {
        let (module, (name, rest)) = (self.0.get(at)?, path.split_first()?);
        let child = [at, &path[..1]].concat();
        match name.as_str() {
            "crate" => return self.definition(&[], rest, open),
            "self" => return self.definition(at, rest, open),
            "super" => return self.definition(at.split_last()?.1, rest, open),
            _ if !rest.is_empty() && self.0.contains_key(&child) => {
                return self.definition(&child, rest, open);
            }
            _ if module.defined.contains(name) && (rest.is_empty() || is_capitalised(name)) => {
                return Some((&module.file, name.clone()));
            }
            _ if open.contains(&child) => return None,
            _ => open.push(child),
        }
        let imports = |wanted: &str| {
            let matching = module.imports.iter().filter(|(name, _)| name == wanted);
            matching.map(|(_, path)| path.as_slice()).collect::<Vec<_>>()
        };
        let targets = match imports(name) {
            named if named.is_empty() => {
                imports("*").iter().map(|it| [*it, path].concat()).collect()
            }
            named => Vec::from_iter(named.iter().map(|it| [*it, rest].concat())),
        };
        let found = targets.iter().find_map(|target| self.definition(at, target, open));
        open.pop();
        found
    }
}

fn is_capitalised(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|it| it.path().is_ident("cfg"));
    conditions.any(|it| it.parse_args::<syn::Ident>().is_ok_and(|name| name == "test"))
}

/// The type that a `CustomResource` derive or one of our macros declares: `#[kube(kind = "Name")]`,
/// or the first `Name {` in the macro's arguments or definition.
fn generated(item: &Item) -> Option<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\bkind = "(\w+)"|(?:^|\b(?:struct|enum) )([A-Z]\w*) \{"#).unwrap()
    });
    let tokens = match item {
        Item::Macro(it) => &it.mac.tokens,
        Item::Struct(it) => {
            let kube = it.attrs.iter().find(|it| it.path().is_ident("kube"))?;
            &kube.meta.require_list().ok()?.tokens
        }
        _ => return None,
    };
    Some(NAME.captures(&tokens.to_string())?.extract::<1>().1[0].to_owned())
}

struct Reader<'a> {
    modules: &'a mut Crate,
    read: &'a dyn Fn(&Path) -> Option<String>,
    folder: &'a Path,
    at: Segments,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.0.entry(self.at.clone()).or_default()
    }

    fn read_file(&mut self, file: &Path) {
        let text = (self.read)(file).unwrap_or_else(|| panic!("{} is missing", file.display()));
        self.visit_file(&syn::parse_file(&text).unwrap());
    }

    fn add_imports(&mut self, prefix: &[String], tree: &UseTree, is_private: bool) {
        let joined = |last: &syn::Ident| match last.to_string() {
            last if last == "self" && !prefix.is_empty() => prefix.to_vec(),
            last => [prefix, &[last]].concat(),
        };
        let (name, path) = match tree {
            UseTree::Path(it) => return self.add_imports(&joined(&it.ident), &it.tree, is_private),
            UseTree::Group(it) => {
                return it.items.iter().for_each(|tree| self.add_imports(prefix, tree, is_private));
            }
            UseTree::Glob(_) => ("*".to_owned(), prefix.to_vec()),
            UseTree::Name(it) => (joined(&it.ident).pop().unwrap(), joined(&it.ident)),
            UseTree::Rename(it) => (it.rename.to_string(), joined(&it.ident)),
        };
        // Code can use a trait, or a constant in a format string, without naming its path.
        if is_private && path.last().is_some_and(|last| is_capitalised(last)) {
            self.module().used.insert(path.clone());
        }
        self.module().imports.push((name, path));
    }

    /// A macro's arguments are not parsed, so any run of names joined by `::` counts as a path.
    fn add_tokens(&mut self, mut cursor: Cursor) {
        fn after(mark: char, cursor: Cursor) -> Option<Cursor> {
            cursor.punct().filter(|(found, _)| found.as_char() == mark).map(|(_, rest)| rest)
        }
        while let Some((_, mut next)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.add_tokens(inside);
            } else if let Some((_, rest)) = after('.', cursor).and_then(Cursor::ident) {
                next = rest;
            } else if let Some((first, _)) = cursor.ident() {
                let mut path = vec![first.to_string()];
                while let Some((name, rest)) =
                    after(':', next).and_then(|it| after(':', it)?.ident())
                {
                    path.push(name.to_string());
                    next = rest;
                }
                self.module().used.insert(path);
            }
            cursor = next;
        }
    }
}

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_item(&mut self, item: &'ast Item) {
        let name = match item {
            Item::Const(it) => Some(&it.ident),
            Item::Enum(it) => Some(&it.ident),
            Item::Fn(it) => Some(&it.sig.ident),
            Item::Macro(it) => it.ident.as_ref(),
            Item::Static(it) => Some(&it.ident),
            Item::Struct(it) => Some(&it.ident),
            Item::Trait(it) => Some(&it.ident),
            Item::Type(it) => Some(&it.ident),
            _ => None,
        };
        self.module()
            .defined
            .extend(name.map(ToString::to_string).into_iter().chain(generated(item)));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        if is_for_tests(&item.attrs) {
            return;
        }
        let outer = self.module().file.clone();
        self.at.push(item.ident.to_string());
        if item.content.is_some() {
            self.module().file = outer;
            visit::visit_item_mod(self, item);
        } else {
            let stem = self.folder.join(self.at.join("/"));
            let flat = Some(stem.with_extension("rs")).filter(|file| (self.read)(file).is_some());
            let file = flat.unwrap_or(stem.join("mod.rs"));
            self.module().file = file.clone();
            self.read_file(&file);
        }
        self.at.pop();
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.add_imports(&[], &item.tree, matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.module().used.insert(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
        let name = Some(pattern.ident.to_string()).filter(|name| !is_capitalised(name));
        self.module().variables.extend(name);
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }
}

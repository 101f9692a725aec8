//! No files of a crate import one another in a circle.
//!
//! A file imports those that define the items which it names by a path, through any re-exports. A
//! `pub use` is no import, and neither is what a `#[cfg(test)]` module names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use syn::visit::{self, Visit};

/// A path such as `crate::tree::Node`, or the place of a module below the crate's root.
type Segments = Vec<String>;

/// The paths in one file.
#[derive(Default)]
struct Mentions {
    /// Each name that a `use` brings in, with its path.
    aliases: BTreeMap<String, Segments>,
    /// The paths that count as imports.
    used: Vec<Segments>,
}

impl Mentions {
    fn add_use(&mut self, tree: &syn::UseTree, mut path: Segments, is_import: bool) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(&step.tree, path, is_import);
            }
            syn::UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.add_use(tree, path.clone(), is_import));
            }
            syn::UseTree::Glob(_) => return,
            syn::UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
            syn::UseTree::Rename(leaf) => (&leaf.ident, &leaf.rename),
        };
        path.push(name.to_string());
        if is_import {
            self.used.push(path.clone());
        }
        self.aliases.insert(alias.to_string(), path);
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, Vec::new(), matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident == "tests" {
            return;
        }
        let mut inner = Self::default();
        visit::visit_item_mod(&mut inner, item);
        // In a module that is written inline, `super` is this file.
        for path in inner.used {
            self.used.push(path.strip_prefix(&["super".into()]).unwrap_or(&path).to_vec());
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Segments = path.segments.iter().map(|step| step.ident.to_string()).collect();
        // A lone name in lower case is a variable, also where a module has that name.
        if segments.len() > 1 || segments[0].starts_with(char::is_uppercase) {
            self.used.push(segments);
        }
        visit::visit_path(self, path);
    }
}

/// Each module that has a file of its own.
type Modules = BTreeMap<Segments, Mentions>;

/// The module that defines what `path` names in `module`, if it is one of this crate.
fn resolve(modules: &Modules, module: &Segments, path: &[String], hops: usize) -> Option<Segments> {
    let mut at = module.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => at.clear(),
            "super" => _ = at.pop(),
            "self" => {}
            _ if modules.contains_key(&child) => at = child,
            _ => {
                let Some(target) = modules.get(&at)?.aliases.get(name) else {
                    return (index > 0).then_some(at);
                };
                let rest = [target, &path[index + 1..]].concat();
                return resolve(modules, &at, &rest, hops.checked_sub(1)?);
            }
        }
    }
    Some(at)
}

/// The sets of modules that reach one another.
fn circles(modules: &Modules) -> BTreeSet<Vec<String>> {
    /// Re-exports are never nested this deep, but `use log::log` would lead to itself for ever.
    const MAX_HOPS: usize = 8;
    let imports_of = |(module, mentions): (&Segments, &Mentions)| {
        let found =
            mentions.used.iter().filter_map(|path| resolve(modules, module, path, MAX_HOPS));
        (module.clone(), found.filter(|other| other != module).collect())
    };
    let mut reach: BTreeMap<Segments, BTreeSet<Segments>> =
        modules.iter().map(imports_of).collect();
    // Warshall's transitive closure.
    for via in modules.keys() {
        let onward = reach[via].clone();
        reach
            .values_mut()
            .filter(|set| set.contains(via))
            .for_each(|set| set.extend(onward.clone()));
    }
    let name =
        |module: &Segments| if module.is_empty() { "the root".into() } else { module.join("::") };
    let circle_of = |module: &Segments| {
        let returns = |other: &&Segments| reach.get(*other).is_some_and(|set| set.contains(module));
        reach[module].iter().filter(returns).map(name).collect::<Vec<_>>()
    };
    modules.keys().map(circle_of).filter(|circle| !circle.is_empty()).collect()
}

fn parse(source: &str) -> Result<Mentions> {
    let mut mentions = Mentions::default();
    mentions.visit_file(&syn::parse_file(source)?);
    Ok(mentions)
}

fn read_modules(folder: &Path, parent: &Segments, modules: &mut Modules) -> Result<()> {
    // A package may have only examples.
    if !folder.exists() {
        return Ok(());
    }
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_parent = ["lib", "main", "mod"].contains(&&stem[..]);
        let module = parent.iter().cloned().chain((!is_parent).then_some(stem)).collect();
        if path.is_dir() {
            read_modules(&path, &module, modules)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let mentions = parse(&std::fs::read_to_string(&path)?);
            modules.insert(module, mentions.with_context(|| path.display().to_string())?);
        }
    }
    Ok(())
}

/// Every circle in the crates under `root`.
pub fn check(root: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(root.join("crates"))? {
        let (entry, mut modules) = (entry?, Modules::new());
        read_modules(&entry.path().join("src"), &Vec::new(), &mut modules)?;
        let name = entry.file_name().display().to_string();
        let describe = |circle: Vec<String>| {
            format!("in {name}, these import one another: {}", circle.join(", "))
        };
        found.extend(circles(&modules).into_iter().map(describe));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circles_with_kernel(kernel: &str) -> Vec<Vec<String>> {
        let files = [
            ("", "pub use solver::Solver; pub use other::Error;"),
            ("solver", "use crate::Error; pub struct Solver; fn fit() { super::kernel::dot() }"),
            ("kernel", kernel),
        ];
        let module = |name: &str| name.split_terminator("::").map(String::from).collect();
        let modules = files.map(|(name, source)| (module(name), parse(source).unwrap()));
        circles(&modules.into()).into_iter().collect()
    }

    #[test]
    fn a_circle_is_found_through_a_re_export_but_not_through_a_test() {
        assert_eq!(circles_with_kernel("use crate::{Error, Solver};"), [["kernel", "solver"]]);
        assert!(
            circles_with_kernel("use crate::Error; mod tests { use crate::Solver; }").is_empty()
        );
    }
}

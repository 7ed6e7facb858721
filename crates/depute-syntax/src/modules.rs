//! Resolves an import to its files, by each language's conventions.
//!
//! A module is known by its absolute path without an extension, or by its folder when the file stands for the folder
//! (`__init__.py`, `index.ts`, `mod.rs`, any Go file).

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use crate::language::Family;
use crate::project::File;

pub struct Modules<'p> {
    /// Each module's files. Folders without a file are listed too, for Python's namespace packages.
    files: HashMap<(Family, &'p Path), Vec<&'p File>>,
    by_name: HashMap<(Family, &'p OsStr), Vec<&'p Path>>,
}

pub fn module_of(file: &File) -> &Path {
    let stem = file.path.to_str().and_then(|path| path.rsplit_once('.')).map(|(stem, _)| stem);
    let stem = stem.map_or(&*file.path, |stem| Path::new(stem.trim_end_matches(".d")));
    match (file.family(), name_of(stem)) {
        (Some(Family::Go), _)
        | (Some(Family::Python), "__init__")
        | (Some(Family::Script), "index")
        | (Some(Family::Rust), "mod" | "lib" | "main") => stem.parent().unwrap_or(stem),
        _ => stem,
    }
}

/// What an import calls the module: a package whose code is in `src` goes by the folder above.
pub fn import_name(module: &Path) -> &str {
    match (name_of(module), module.parent()) {
        ("src", Some(package)) => name_of(package),
        (name, _) => name,
    }
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

impl<'p> Modules<'p> {
    pub fn new(files: &'p [File]) -> Self {
        let mut modules = Self { files: HashMap::new(), by_name: HashMap::new() };
        for file in files {
            let Some(family) = file.family() else { continue };
            let module = module_of(file);
            for path in module.ancestors() {
                if modules.files.contains_key(&(family, path)) {
                    break;
                }
                modules.files.insert((family, path), Vec::new());
                modules.by_name.entry((family, import_name(path).as_ref())).or_default().push(path);
            }
            modules.files.entry((family, module)).or_default().push(file);
        }
        modules
    }

    pub fn files(&self, family: Family, module: &'p Path) -> &[&'p File] {
        self.files.get(&(family, module)).map_or(&[], Vec::as_slice)
    }

    /// The module `name` within `parent`.
    pub fn child(&self, family: Family, parent: &Path, name: &str) -> Option<&'p Path> {
        self.at(family, &parent.join(name))
    }

    fn at(&self, family: Family, path: &Path) -> Option<&'p Path> {
        let namesakes = self.by_name.get(&(family, import_name(path).as_ref()))?;
        namesakes.iter().copied().find(|module| *module == path)
    }

    /// The module that `specifier` means in `from`, if it is in the workspace.
    pub fn find(&self, from: &File, specifier: &str) -> Option<&'p Path> {
        let (family, folder) = (from.family()?, from.path.parent()?);
        match family {
            Family::Python => self.python(folder, specifier),
            Family::Script => self.script(folder, specifier),
            Family::Go => self.go(folder, specifier),
            Family::Rust => [specifier.to_owned(), specifier.replace('_', "-")]
                .iter()
                .find_map(|name| self.nearest(family, folder, &format!("{name}/src"), |_| true)),
            Family::ByName => None,
        }
    }

    /// What `crate` means in a Rust file.
    pub fn crate_root(&self, from: &'p File) -> &'p Path {
        let is_root = |file: &&File| matches!(name_of(&file.path), "lib.rs" | "main.rs");
        let module = module_of(from);
        let mut above = module.ancestors();
        above.find(|path| self.files(Family::Rust, path).iter().any(is_root)).unwrap_or(module)
    }

    fn python(&self, folder: &Path, specifier: &str) -> Option<&'p Path> {
        let dotted = specifier.trim_start_matches('.');
        let relative = dotted.replace('.', "/");
        if let Some(levels) = (specifier.len() - dotted.len()).checked_sub(1) {
            return self.child(Family::Python, folder.ancestors().nth(levels)?, &relative);
        }
        // `import json` does not mean `some_package/json.py`, except in a script beside it.
        let depth = dotted.split('.').count();
        self.nearest(Family::Python, folder, &relative, |module| {
            let base = module.ancestors().nth(depth);
            base.is_some_and(|base| base == folder || self.files(Family::Python, base).is_empty())
        })
    }

    fn script(&self, folder: &Path, specifier: &str) -> Option<&'p Path> {
        let path = match specifier.rsplit_once('.') {
            Some((stem, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts")) => stem,
            _ => specifier,
        };
        let path = path.strip_suffix("/index").unwrap_or(path);
        if path.starts_with('.') {
            return self.at(Family::Script, &joined(folder, path));
        }
        // `@/lib/x`, `~/lib/x` and `@scope/package` are taken to be folders of the workspace.
        let path = match path.split_once('/') {
            Some((prefix, rest)) if prefix.starts_with(['@', '~', '#', '$']) => rest,
            _ => path,
        };
        let has_code = |module| !self.files(Family::Script, module).is_empty();
        let find = |tail: &str| self.nearest(Family::Script, folder, tail, has_code);
        find(path).or_else(|| find(&format!("{path}/src")))
    }

    /// Finds the longest tail of the import path that names a folder. A path of one part is in the standard library.
    fn go(&self, folder: &Path, specifier: &str) -> Option<&'p Path> {
        let mut tails = specifier.match_indices('/').map(|(slash, _)| &specifier[slash + 1..]);
        tails.find_map(|tail| self.nearest(Family::Go, folder, tail, |_| true))
    }

    /// Returns the module closest to `folder` among those whose path ends in `tail`.
    fn nearest(
        &self,
        family: Family,
        folder: &Path,
        tail: &str,
        accept: impl Fn(&'p Path) -> bool,
    ) -> Option<&'p Path> {
        let namesakes = self.by_name.get(&(family, import_name(Path::new(tail)).as_ref()))?;
        let closeness = |module: &&'p Path| {
            let shared = module.iter().zip(folder).take_while(|(a, b)| a == b).count();
            (!self.files(family, module).is_empty(), shared, std::cmp::Reverse(*module))
        };
        namesakes.iter().copied().filter(|m| m.ends_with(tail) && accept(m)).max_by_key(closeness)
    }
}

fn joined(folder: &Path, relative: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for part in Path::new(relative).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            Component::Normal(name) => path.push(name),
            _ => {}
        }
    }
    path
}

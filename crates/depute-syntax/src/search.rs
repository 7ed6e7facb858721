//! Finds the files that hold the symbol, then those that hold its aliases, until no name is new.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use depute_files::Workspace;

use crate::aliases::{DEFAULT_EXPORT, Route};
use crate::language::Family;
use crate::limits::{Limit, Limits};
use crate::modules::{Modules, import_name, module_of};
use crate::outline::{Binding, Value};
use crate::project::{File, source_files};
use crate::report;
use crate::resolve::{ParsedFile, Resolver, Verdict};
use crate::symbol::{Symbol, holds_word};
use crate::{References, RefsError};

const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_PARSED_BYTES: usize = 128 << 20;
const MAX_THREADS: usize = 8;

/// Every line at or below `under` that refers to `symbol`, by any name.
///
/// Aliases are followed through the whole workspace. A file for which `visible` is false is never
/// opened.
pub fn refs(
    workspace: &Workspace,
    symbol: &str,
    under: &Path,
    visible: &(dyn Fn(&Path) -> bool + Sync),
) -> Result<References, RefsError> {
    let symbol = Symbol::parse(symbol)?;
    let unreadable = |source| RefsError::Unreadable { path: under.display().to_string(), source };
    let under = workspace.root().join(under).canonicalize().map_err(unreadable)?;
    let Some(root) = workspace.folders().iter().find(|folder| under.starts_with(folder)) else {
        return Err(RefsError::Outside(under.display().to_string()));
    };

    let deadline = Instant::now() + MAX_TIME;
    let files = source_files(root, visible);
    let modules = OnceLock::new();
    let mut search = Search {
        root,
        symbol: &symbol,
        files: &files,
        modules: &modules,
        shared: HashSet::new(),
        deadline,
        parsed_bytes: AtomicUsize::new(0),
    };
    let mut limits = Limits::default();
    let matching_files = search.matching_files(&mut limits);
    let matching_files = matching_files.into_iter().filter(|file| file.path.starts_with(&under));
    let found = report::references(&search, matching_files, workspace, &mut limits);
    for file in &files {
        if let Some(why) = file.skipped().filter(|_| file.path.starts_with(&under)) {
            limits.add(Limit::Skipped(why), &file.path, None);
        }
    }
    if search.is_over_budget() {
        limits.add(Limit::Stopped, root, None);
    }
    Ok(References { found, limits: limits.sentences(workspace) })
}

/// A word that a file of this family must hold to reach the symbol through another file's alias.
type SearchTerm<'p> = (Family, &'p str);

pub struct Search<'p> {
    root: &'p Path,
    pub symbol: &'p Symbol<'p>,
    files: &'p [File],
    /// The module index is built on first use, because most searches meet no alias.
    modules: &'p OnceLock<Modules<'p>>,
    /// The aliases that other files can use.
    shared: HashSet<SearchTerm<'p>>,
    deadline: Instant,
    parsed_bytes: AtomicUsize,
}

impl<'p> Search<'p> {
    pub fn is_over_budget(&self) -> bool {
        self.parsed_bytes.load(Relaxed) > MAX_PARSED_BYTES || Instant::now() > self.deadline
    }

    pub fn resolver(&self, family: Family) -> Resolver<'p> {
        let modules = self.modules.get_or_init(|| Modules::new(self.files));
        Resolver::new(modules, self.root, self.symbol, family)
    }

    /// The files that hold the symbol or a name that may stand for it, sorted by path.
    fn matching_files(&mut self, limits: &mut Limits<'p>) -> Vec<&'p File> {
        let mut matching_files = BTreeMap::new();
        let mut searched = HashSet::new();
        let mut found = self.scan(|file| file.scan(|text| holds_word(text, self.symbol.name)));
        while !found.is_empty() {
            let mut terms = Vec::new();
            for file in found {
                matching_files.insert(&file.path, file);
                for (family, binding) in self.aliases_in(file, limits) {
                    if binding.shared && binding.name != self.symbol.name {
                        self.shared.insert((family, &binding.name));
                        // A default export can be imported under any name, but only from its module.
                        let is_default = family == Family::Script && binding.name == DEFAULT_EXPORT;
                        let word =
                            if is_default { import_name(module_of(file)) } else { &binding.name };
                        terms.push((family, word));
                    }
                }
            }
            terms.retain(|term| searched.insert(*term));
            found = self.scan(|file| {
                let words = terms.iter().filter(|(family, _)| file.family() == Some(*family));
                words.clone().next().is_some()
                    && file.scan(|text| words.clone().any(|(_, word)| holds_word(text, word)))
            });
        }
        matching_files.into_values().collect()
    }

    /// Parses and returns the files that pass `test`.
    fn scan(&self, test: impl Fn(&File) -> bool + Sync) -> Vec<&'p File> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut passed = Vec::new();
            while let Some(file) = self.files.get(next.fetch_add(1, Relaxed)) {
                if self.is_over_budget() {
                    break;
                }
                if test(file) {
                    if !file.is_parsed() && file.outline().is_some() {
                        self.parsed_bytes.fetch_add(file.text().len(), Relaxed);
                    }
                    passed.push(file);
                }
            }
            passed
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let workers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut passed = work();
            for worker in workers {
                passed
                    .extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            passed
        })
    }

    /// The names that may stand for the symbol anywhere in a file of this family.
    pub fn known_names(&self, family: Family) -> HashSet<&'p str> {
        let shared = self.shared.iter().filter(|term| term.0 == family).map(|term| term.1);
        shared.chain([self.symbol.name]).collect()
    }

    /// The bindings in `file` that rename the symbol. Only a route that ends in a known name is
    /// followed, so unrelated imports are never opened.
    pub fn aliases_in(
        &self,
        file: &'p File,
        limits: &mut Limits<'p>,
    ) -> Vec<(Family, &'p Binding)> {
        let (Some(family), Some(outline)) = (file.family(), file.outline()) else {
            return Vec::new();
        };
        let mut by_last_name: HashMap<&str, Vec<&Binding>> = HashMap::new();
        for binding in &outline.bindings {
            if let Value::Alias(route) = &binding.value
                && let Some(last) =
                    last_name(route).filter(|&last| last != binding.name || last == DEFAULT_EXPORT)
            {
                by_last_name.entry(last).or_default().push(binding);
            }
        }
        let mut aliases = Vec::new();
        let mut pending: Vec<&str> = self.known_names(family).into_iter().collect();
        while let Some(name) = pending.pop() {
            for binding in by_last_name.remove(name).into_iter().flatten() {
                match self.resolver(family).judge_binding(ParsedFile { file, outline }, binding) {
                    Verdict::No => {}
                    Verdict::GaveUp => limits.add(Limit::LongChain, &file.path, None),
                    Verdict::Maybe | Verdict::Yes => {
                        pending.push(&binding.name);
                        aliases.push((family, binding));
                    }
                }
            }
        }
        aliases
    }
}

fn last_name(route: &Route) -> Option<&str> {
    let module = || route.module.as_deref()?.rsplit(['.', '/']).next();
    route.names.last().map(String::as_str).or_else(module)
}

//! The gitignore-like patterns of `Read(...)` and `Edit(...)`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet};

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// The folders that patterns are relative to.
#[derive(Clone, Debug)]
pub(crate) struct Places {
    pub home: PathBuf,
    /// The workspace's folders, its root first.
    pub folders: Vec<PathBuf>,
    /// For a worktree, the folder that it is a copy of. A rule about a file there holds for the copy.
    pub original: Option<PathBuf>,
}

#[derive(Clone, Debug)]
enum Anchor {
    Folder(PathBuf),
    Home,
    Workspace,
    /// A bare name, which matches at any depth.
    Nowhere,
}

#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    anchor: Anchor,
    /// Leading `..` steps, taken from the anchor.
    ups: usize,
    body: String,
    globs: [Glob; 2],
    /// Compiling costs far more than parsing, and most rules are never consulted.
    compiled: Arc<OnceLock<Option<GlobSet>>>,
}

/// What stands between two slashes of a pattern.
pub(crate) enum Step<'a> {
    Name(&'a str),
    Wildcard(GlobMatcher),
    AnyDepth,
}

impl PathPattern {
    pub fn parse(text: &str, base: &Path) -> Result<Self, globset::Error> {
        let (anchor, rest) = if let Some(rest) = text.strip_prefix("//") {
            (Anchor::Folder("/".into()), rest)
        } else if let Some(rest) = text.strip_prefix('/') {
            (Anchor::Folder(base.to_owned()), rest)
        } else if text == "~" || text.starts_with("~/") {
            (Anchor::Home, &text[1..])
        } else if text.starts_with("**/") {
            (Anchor::Nowhere, text)
        } else if text.trim_end_matches('/').contains('/')
            || text.trim_matches(['.', '/']).is_empty()
        {
            (Anchor::Workspace, text)
        } else {
            (Anchor::Nowhere, text)
        };
        let mut steps: Vec<_> = rest.split('/').filter(|s| !matches!(*s, "" | ".")).collect();
        let ups = steps.iter().take_while(|step| **step == "..").count();
        steps.drain(..ups);
        // A folder's pattern covers the folder itself and all that is in it.
        while steps.last() == Some(&"**") {
            steps.pop();
        }
        let body = steps.join("/");
        let own = match anchor {
            _ if body.is_empty() => "**".to_owned(),
            Anchor::Nowhere => format!("**/{body}"),
            _ => body.clone(),
        };
        let globs = [glob(&own)?, glob(&format!("{own}/**"))?];
        Ok(Self { anchor, ups, body, globs, compiled: Arc::default() })
    }

    pub fn starts_at_workspace(&self) -> bool {
        matches!(self.anchor, Anchor::Workspace)
    }

    /// `everywhere` lets a bare name match outside the workspace too, as restrictions should.
    pub fn matches(&self, path: &Path, places: &Places, everywhere: bool) -> bool {
        let below = |path: &Path, folder: &Path| {
            let folder = folder.ancestors().nth(self.ups).unwrap_or(Path::new("/"));
            path.strip_prefix(folder).is_ok_and(|rest| self.matches_relative(rest))
        };
        let here_or_original = |folder: &Path| {
            below(path, folder) || places.original_of(path).is_some_and(|p| below(&p, folder))
        };
        match &self.anchor {
            Anchor::Folder(folder) => here_or_original(folder),
            Anchor::Home => here_or_original(&places.home),
            Anchor::Workspace => {
                let original = places.original.iter().filter(|_| everywhere);
                places.folders.iter().take(1).chain(original).any(|root| below(path, root))
            }
            Anchor::Nowhere => match places.folders.iter().find(|f| path.starts_with(f)) {
                Some(folder) => below(path, folder),
                None => everywhere && below(path, Path::new("/")),
            },
        }
    }

    fn matches_relative(&self, path: &Path) -> bool {
        let compiled = self.compiled.get_or_init(|| GlobSet::new(&self.globs).ok());
        compiled.as_ref().is_some_and(|globs| globs.is_match(path))
    }

    /// The folders that [`Self::steps`] start from.
    pub fn origins(&self, places: &Places) -> Vec<PathBuf> {
        let folders: Vec<_> = match &self.anchor {
            Anchor::Folder(folder) => vec![folder],
            Anchor::Home => vec![&places.home],
            Anchor::Workspace => places.folders.iter().take(1).chain(&places.original).collect(),
            Anchor::Nowhere => places.folders.iter().chain(&places.original).collect(),
        };
        let above = |folder: &PathBuf| {
            folder.ancestors().nth(self.ups).unwrap_or(Path::new("/")).to_owned()
        };
        folders.into_iter().map(above).collect()
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.body.split_terminator('/').map(|step| match self.anchor {
            Anchor::Nowhere => Step::AnyDepth,
            _ if step == "**" => Step::AnyDepth,
            _ if !step.contains(SPECIAL) => Step::Name(step),
            // Braces that hold a `/` are cut in two here, and could stand for any number of steps.
            _ => glob(step).map_or(Step::AnyDepth, |glob| Step::Wildcard(glob.compile_matcher())),
        })
    }

    pub fn has_step(&self, name: &OsStr) -> bool {
        self.body.split('/').any(|step| name == step)
    }

    /// What the name of an outermost match looks like, where that is simple to tell.
    pub fn last_name(&self) -> Option<Glob> {
        let last = self.body.rsplit('/').next()?;
        glob(last).ok().filter(|_| last.matches('{').count() == last.matches('}').count())
    }

    /// The path up to the first wildcard. A bare name is taken at the workspace's root.
    pub fn fixed_start(&self, places: &Places) -> Option<PathBuf> {
        let folder = match &self.anchor {
            Anchor::Folder(folder) => folder,
            Anchor::Home => &places.home,
            Anchor::Workspace | Anchor::Nowhere => places.folders.first()?,
        };
        let mut start = folder.ancestors().nth(self.ups)?.to_owned();
        let steps = self.body.trim_start_matches("**/").split('/');
        start.extend(steps.take_while(|step| !step.contains(SPECIAL)));
        Some(start)
    }
}

fn glob(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text)
        .literal_separator(true)
        .case_insensitive(cfg!(target_os = "macos"))
        .build()
}

impl Places {
    /// Where a file of the original lies in the worktree.
    pub fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.folders.first()?.join(path.strip_prefix(self.original.as_ref()?).ok()?))
    }

    fn original_of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.original.as_ref()?.join(path.strip_prefix(self.folders.first()?).ok()?))
    }
}

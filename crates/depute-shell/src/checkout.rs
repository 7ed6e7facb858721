//! A worktree as its commands see it.
//!
//! Editable installs and the like name the user's own folder. With namespaces, the checkout is mounted at that path.
//! Without them that folder is hidden, so a path into it fails rather than runs the wrong code.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Localhost;

#[derive(Debug, Clone)]
pub struct Checkout {
    pub top: PathBuf,
    /// The top of the user's repository.
    pub original: PathBuf,
    /// For a nested child, the checkouts between `original` and `top`.
    pub between: Vec<PathBuf>,
    /// The user's git objects, which the checkout borrows.
    pub objects: PathBuf,
    /// Whether commands also see the checkout at the original's path, which needs namespaces.
    pub shows_at_original: bool,
    pub overlays: Option<Arc<Overlays>>,
    /// The folders of the original whose counterparts in the checkout Python must import from.
    pub python_path: Vec<String>,
    pub localhost: Localhost,
}

/// The folders that a checkout shares with its parent. They stay mounted until this value is dropped.
#[derive(Debug, Clone)]
pub struct Overlays {
    pub folders: Vec<Overlay>,
    /// The kernel's work folder, which must be on the checkout's file system.
    pub work: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Overlay {
    /// The upper layer: a folder of the checkout that receives what commands change.
    pub folder: PathBuf,
    /// The lower layers, the nearest first.
    pub beneath: Vec<PathBuf>,
}

impl Checkout {
    /// Rewrites each path in `text` that leads into the original or a parent's checkout to lead into this one.
    pub fn relocate(&self, text: &str) -> String {
        let elsewhere = self.between.iter().chain([&self.original]);
        elsewhere.fold(text.to_owned(), |text, folder| self.replace(&text, folder))
    }

    /// Like [`Self::relocate`], but keeps paths into the original, where this checkout is mounted.
    pub(crate) fn relocate_between(&self, text: &str) -> String {
        self.between.iter().fold(text.to_owned(), |text, folder| self.replace(&text, folder))
    }

    fn replace(&self, text: &str, folder: &Path) -> String {
        let (old, new) = (folder.to_string_lossy(), self.top.to_string_lossy());
        let is_in_name = |c: char| c.is_alphanumeric() || "._-+~".contains(c);
        let (mut result, mut copied) = (String::new(), 0);
        for (start, _) in text.match_indices(&*old) {
            let (before, end) = (&text[..start], start + old.len());
            // The path counts after an option, as in `-I/srv/app`, but not after a folder, as in `/old/srv/app`.
            let word = before.rsplit(|c| !is_in_name(c) && c != '/').next().unwrap_or_default();
            if (matches!(word, "" | "//") || (word.starts_with('-') && !word.contains('/')))
                && !before.ends_with(['}', ')'])
                && !text[end..].starts_with(is_in_name)
                && !text[start..].starts_with(&*new)
            {
                result.extend([&text[copied..start], &new]);
                copied = end;
            }
        }
        result + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_relocated() {
        let checkout = Checkout {
            top: "/app/trees/a1".into(),
            original: "/app".into(),
            between: Vec::new(),
            objects: PathBuf::new(),
            shows_at_original: false,
            overlays: None,
            python_path: Vec::new(),
            localhost: Localhost::default(),
        };
        for (text, wanted) in [
            ("/app/bin:/usr/bin:/app", "/app/trees/a1/bin:/usr/bin:/app/trees/a1"),
            ("#!/app/python -I/app/src", "#!/app/trees/a1/python -I/app/trees/a1/src"),
            ("'file:///app'", "'file:///app/trees/a1'"),
        ] {
            assert_eq!(checkout.relocate(text), wanted);
        }
        for text in
            ["/apple /app.old", "/srv/app/x", "src/app/x ./app ~/app ${PWD}/app", "/app/trees/a1/x"]
        {
            assert_eq!(checkout.relocate(text), text);
        }
    }
}

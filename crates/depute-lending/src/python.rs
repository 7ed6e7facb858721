//! Finds the editable installs of a Python that lies outside the project, as those of conda and pyenv do.
//!
//! Such an environment is not lent, so nothing in it is relocated. `PYTHONPATH` puts the checkout ahead of it.

use std::path::Path;
use std::time::Duration;

use depute_shell::{Command, Confinement, Context, Shell};
use tokio_util::sync::CancellationToken;

const PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
/// Prints each folder that Python imports from. Setuptools keeps some of them in a finder of its own.
const IMPORT_FOLDERS: &str = r#""$(command -v python || command -v python3)" -c '
import os, sys
finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
packages = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
print(*sys.path, *map(os.path.dirname, packages), sep="\n")'"#;

/// The folders of the project at `original`, outside `lent`, that the Python of `workspace` imports from.
pub async fn import_folders(
    shell: &Shell,
    workspace: &Path,
    original: &Path,
    lent: impl Fn(&Path) -> bool,
) -> Vec<String> {
    let mut levels = workspace.ancestors().take_while(|level| level.starts_with(original));
    if !levels.any(|level| PROJECT_FILES.iter().any(|name| level.join(name).exists())) {
        return Vec::new();
    }
    let confinement = match shell.backend().confines() {
        true => Confinement::ReadOnly { folders: vec![workspace.to_owned()] },
        false => Confinement::Unconfined,
    };
    let command = Command {
        script: IMPORT_FOLDERS,
        // Python imports from its working folder too.
        cwd: Path::new("/"),
        confinement,
        context: Context::default(),
        timeout: Some(Duration::from_secs(20)),
        max_chars: 100_000,
        spill: None,
        live: false,
        cancel: &CancellationToken::new(),
    };
    let output = shell.run(command).await.map(|outcome| outcome.output).unwrap_or_default();
    let is_source =
        |line: &&str| Path::new(line).strip_prefix(original).is_ok_and(|inner| !lent(inner));
    output.lines().filter(is_source).map(str::to_owned).collect()
}

//! What confinement adds to a command, and what choosing a back end adds to start-up.

use std::error::Error;
use std::time::{Duration, Instant};
use std::{env, fs};

use depute_shell::{Command, Confinement, Context, End, Preference, Shell, ShellConfig};
use tokio_util::sync::CancellationToken;

const RUNS: usize = 200;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    let (home, workspace) = (root.path().join("home"), root.path().join("workspace"));
    for folder in
        ["home/.ssh", "home/.aws", "home/.config/gh", "workspace/.git/hooks", "workspace/.claude"]
    {
        fs::create_dir_all(root.path().join(folder))?;
    }
    fs::write(workspace.join(".git/config"), "")?;
    let env =
        [("PATH".into(), env::var("PATH")?), ("HOME".into(), home.display().to_string())].into();
    let config = ShellConfig { env, cache_dir: home.join("cache"), ..ShellConfig::default() };
    let folders = vec![workspace.clone()];
    let confinements = [
        ("unconfined", Confinement::Unconfined),
        ("workspace", Confinement::Workspace { folders: folders.clone() }),
        ("read-only", Confinement::ReadOnly { folders }),
    ];
    let cancel = &CancellationToken::new();

    for backend in [Preference::Namespaces, Preference::Landlock] {
        let new_shell = || Shell::new(ShellConfig { backend, ..config.clone() });
        let choose = || {
            let start = Instant::now();
            (new_shell().backend().confines(), start.elapsed())
        };
        let (true, first) = choose() else { continue };
        println!("{backend:?}: chosen in {first:.2?}, then in {:.2?}", choose().1);

        let shell = new_shell();
        for (name, confinement) in &confinements {
            let mut times: Vec<Duration> = Vec::new();
            for _ in 0..RUNS {
                let (cwd, confinement) = (workspace.as_path(), confinement.clone());
                let command = Command {
                    script: "true",
                    cwd,
                    confinement,
                    context: Context::default(),
                    timeout: None,
                    max_chars: 100,
                    spill: None,
                    live: false,
                    cancel,
                };
                let start = Instant::now();
                assert_eq!(shell.run(command).await?.end, End::Exited(0));
                times.push(start.elapsed());
            }
            let first = times[0];
            times.sort();
            println!(
                "  {name}: median {:.2?}, 95th percentile {:.2?}, first {first:.2?}",
                times[RUNS / 2],
                times[RUNS * 95 / 100]
            );
        }
    }
    Ok(())
}

//! Random work in two sessions, with the user's saves, merges and kills, between undos and redos.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex};

use depute_testkit::{Mock, Project, Reply};
use fastrand::Rng;
use serde_json::json;

use crate::script::*;

/// The last two are ignored. Each may at times be over the size that a snapshot copies.
const NAMES: [&str; 7] = ["a", "b", "c", "src/d", "src/e", "app.log", "data/f"];
const STEPS: usize = 40;

/// Each file's size and start. No two contents that the test writes begin alike.
type Files = BTreeMap<String, (u64, Vec<u8>)>;

struct World {
    project: Project,
    mock: Mock,
    /// The calls that the root and a child are to make next.
    calls: Arc<Mutex<[Vec<Reply>; 2]>>,
    sessions: [String; 2],
    rng: Rng,
    step: usize,
    /// The files that each turn changed, oldest first.
    standing: Vec<BTreeSet<String>>,
    undone: Vec<BTreeSet<String>>,
}

fn list(top: &Path, folder: &Path, files: &mut Files) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_file() {
            let mut start = Vec::new();
            File::open(&path).unwrap().take(200).read_to_end(&mut start).unwrap();
            let name = path.strip_prefix(top).unwrap().display().to_string();
            files.insert(name, (path.metadata().unwrap().len(), start));
        } else if !path.ends_with(".git") {
            list(top, &path, files);
        }
    }
}

fn differing(one: &Files, other: &Files) -> BTreeSet<String> {
    one.keys()
        .chain(other.keys())
        .filter(|name| one.get(*name) != other.get(*name))
        .cloned()
        .collect()
}

impl World {
    fn new(seed: u64) -> Self {
        let project = project();
        project.write(".gitignore", "*.log\ndata/\n");
        NAMES.iter().for_each(|name| _ = project.write(name, format!("first {name}\n")));
        project.git_init();
        let calls = Arc::new(Mutex::new([Vec::new(), Vec::new()]));
        let next = calls.clone();
        let mock = Mock::start(move |request| {
            next.lock().unwrap()[usize::from(request.is_child())]
                .pop()
                .unwrap_or_else(|| say("Over."))
        });
        let sessions = [(); 2]
            .map(|()| project.run(&mock, ["hello"]).json()["session"].as_str().unwrap().into());
        Self {
            project,
            mock,
            calls,
            sessions,
            rng: Rng::with_seed(seed),
            step: 0,
            standing: vec![],
            undone: vec![],
        }
    }

    fn files(&self) -> Files {
        let mut files = Files::new();
        list(&self.project.workspace(), &self.project.workspace(), &mut files);
        files
    }

    fn name(&mut self) -> &'static str {
        self.rng.choice(NAMES).unwrap()
    }

    /// It always leaves a file of its own too, so that every turn has something to undo.
    fn command(&mut self) -> String {
        let (one, other, step) = (self.name(), self.name(), self.step);
        let deed = match self.rng.u8(..7) {
            0 => format!("echo {step} > {one}"),
            1 => format!("echo {step} > {one}; truncate -s 33M {one}"),
            2 | 3 => format!("mv {one} {other}"),
            4 => format!("rm {one}"),
            5 => format!("head -c 100 {one} > {other}.packed && rm {one}"),
            _ => "rm -r src".to_owned(),
        };
        format!("mkdir -p src data; {deed}; echo {step} > turn-{step}")
    }

    fn turn(&mut self) {
        let (before, session) = (self.files(), self.sessions[self.rng.usize(..2)].clone());
        let (flags, mark) = (["--resume", &session, "go on"], format!("turn-{}", self.step));
        match self.rng.u8(..8) {
            0 => {
                let command = self.command() + "; sleep 60";
                self.calls.lock().unwrap()[0] = vec![bash(&command)];
                let running = self.project.spawn(&self.mock, flags);
                wait_until(|| {
                    fs::read(self.project.path(&mark)).is_ok_and(|mark| !mark.is_empty())
                });
                running.kill();
                running.wait();
                let ended = self
                    .project
                    .depute_home()
                    .join(format!("state/sessions/{session}/pending/ended"));
                wait_until(|| ended.exists());
                // A file's clock ticks slowly, and what follows must be seen to come after the kill.
                std::thread::sleep(std::time::Duration::from_millis(30));
            }
            1 => {
                let command = format!(
                    "echo {0} > {1}; echo {0} > {mark}",
                    self.step,
                    self.rng.choice(["a", "b"]).unwrap()
                );
                let isolated = task(json!({"prompt": "p", "isolation": "worktree"}));
                *self.calls.lock().unwrap() = [vec![isolated], vec![bash(&command)]];
                self.project.run(&self.mock, flags).assert_code(0);
                let name = self.project.depute(["worktrees", "--json"]).json()[0]["name"].clone();
                self.project.depute(["worktrees", "merge", name.as_str().unwrap()]).assert_code(0);
            }
            2 | 3 => {
                let (name, text) = (format!("{}.txt", self.name()), self.step.to_string());
                self.calls.lock().unwrap()[0] =
                    vec![write(&mark, &text), write(&name, &text), read(&name)];
                self.project.run(&self.mock, flags).assert_code(0);
            }
            _ => {
                let command = self.command();
                self.calls.lock().unwrap()[0] = vec![bash(&command)];
                self.project.run(&self.mock, flags).assert_code(0);
            }
        }
        self.standing.push(differing(&before, &self.files()));
    }

    fn undo(&mut self) {
        let flag =
            self.rng.choice([None, None, Some("--skip-conflicts"), Some("--force")]).unwrap();
        let before = self.files();
        let run = self.project.depute(["undo"].into_iter().chain(flag));
        let (after, told) =
            (self.files(), format!("step {}: {}{}", self.step, run.stdout, run.stderr));
        if run.code != 0 {
            assert!(self.standing.is_empty() || flag.is_none(), "{told}");
            return assert_eq!(after, before, "{told}");
        }
        let (turn, touched) = (self.standing.pop().unwrap(), differing(&before, &after));
        let marks = |names: &BTreeSet<String>| -> Vec<_> {
            names.iter().filter(|name| name.starts_with("turn-")).cloned().collect()
        };
        assert_eq!(marks(&touched), marks(&turn), "{told}");
        assert!(flag == Some("--force") || touched.is_subset(&turn), "{told}");

        self.project.depute(["redo"]).assert_code(0);
        assert_eq!(self.files(), before, "{told}");
        if self.rng.u8(..4) == 0 {
            return self.standing.push(&turn | &touched);
        }
        self.project.depute(["undo"].into_iter().chain(flag)).assert_code(0);
        assert_eq!(self.files(), after, "{told}");
        self.undone.push(&turn | &touched);
    }

    /// The redo of an undo that other steps have followed.
    fn redo(&mut self) {
        let before = self.files();
        let run = self.project.depute(["redo", "--force"]).code;
        let Some(turn) = self.undone.pop() else {
            return assert_eq!((run, self.files()), (1, before));
        };
        let touched = differing(&before, &self.files());
        assert!(run == 0 && touched.is_subset(&turn), "step {}: {touched:?}", self.step);
        assert!(turn.iter().all(|name| !name.starts_with("turn-") || touched.contains(name)));
        self.standing.push(turn);
    }
}

#[test]
fn whatever_undo_takes_away_redo_brings_back_and_no_older_turn_is_touched() {
    let first = std::env::var("DEPUTE_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in first..first + 3 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for step in 0..STEPS {
            world.step = step;
            match world.rng.u8(..10) {
                0..5 => world.turn(),
                5 => {
                    let name = world.name();
                    world.project.write(name, format!("the user's {step}\n"));
                }
                6..9 => world.undo(),
                _ => world.redo(),
            }
        }
    }
}

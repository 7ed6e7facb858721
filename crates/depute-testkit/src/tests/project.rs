use crate::{Mock, Project, Reply, Running, Signal};

#[test]
fn flags_replace_their_defaults() {
    let mock = Mock::start(|_| Reply::text("unused"));
    let run = Project::new("echo").run(&mock, ["--api", "anthropic", "--output=text", "hi"]);
    let defaults = format!("--base-url {} --model mock-model --context-window 200000", mock.url());
    assert_eq!(
        run.assert_code(0).stdout,
        format!("run {defaults} --api anthropic --output=text hi\n")
    );
}

#[test]
fn the_environment_is_cleared() {
    let run = Project::new("env").depute([""; 0]);
    let mut names: Vec<_> = run.stdout.lines().filter_map(|line| line.split('=').next()).collect();
    names.sort_unstable();
    assert_eq!(names, ["DEPUTE_HOME", "HOME", "PATH"]);
}

#[test]
fn git_init_commits_what_is_there() {
    let project = Project::new("cat");
    project.write("out/result.json", r#"{"agents": [{"id": "a1", "turns": 3}]}"#).git_init();
    assert_eq!(project.git(["ls-tree", "-r", "--name-only", "main"]), "out/result.json\n");
    assert_eq!(project.depute(["out/result.json"]).agent("a1")["turns"], 3);
}

#[test]
fn a_signal_shows_in_the_code() {
    let project = Project::new("sleep");
    let [terminated, killed] = [(); 2].map(|()| Running::start(&mut project.command(["60"])));
    terminated.signal(Signal::TERM);
    killed.kill();
    assert_eq!((terminated.wait().code, killed.wait().code), (143, 137));
}

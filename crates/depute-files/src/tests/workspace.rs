use std::os::unix::fs::symlink;

use super::Project;

#[test]
fn links_resolve_as_in_the_kernel() {
    let project = Project::new(&[("a/b/f", ""), ("../outside/inner/f", "")]);
    let workspace = &project.workspace;
    let outside = workspace.root().with_file_name("outside");
    symlink("../outside/inner", project.path("out")).unwrap();
    symlink(outside.join("missing"), project.path("dangling")).unwrap();
    for (path, real) in [
        ("./a/b/../new/f", project.path("a/new/f")),
        ("out/new", outside.join("inner/new")),
        ("out/../x", outside.join("x")),
        ("missing/../out/f", outside.join("inner/f")),
        ("dangling", outside.join("missing")),
    ] {
        assert_eq!(workspace.locate(path).real, real);
        assert_eq!(workspace.contains(&real), path.starts_with("./"));
    }
    assert_eq!(workspace.locate("out/../x").spelled, project.path("x"));
    assert_eq!(workspace.locate_from(&project.path("a"), "b/f").real, project.path("a/b/f"));
    assert!(!workspace.contains(&workspace.root().with_file_name("project2")));
}

#[test]
fn too_long_a_chain_of_links_cannot_be_opened() {
    let project = Project::new(&[("../secret", "")]);
    symlink("../secret", project.path("0")).unwrap();
    for link in 1..45 {
        symlink((link - 1).to_string(), project.path(&link.to_string())).unwrap();
    }
    assert!(std::fs::read(project.workspace.locate("44").real).is_err());
}

#[test]
fn near_paths_are_suggested() {
    let project = Project::new(&[("src/parser.rs", ""), ("lib/config.py", ""), ("README.md", "")]);
    let nearest = |name| project.workspace.nearest(&project.path(name));
    assert_eq!(nearest("src/praser.rs"), ["src/parser.rs"]);
    assert_eq!(nearest("app/config.py"), ["lib/config.py"]);
    assert_eq!(nearest("readme.rst"), ["README.md"]);
    assert!(nearest("unlike").is_empty());
}

#[test]
fn the_overview_gives_whole_paths_and_is_bounded() {
    let names = [".git/HEAD", "out/x", "src/cli/a b.rs", "src/main.rs", "tests/t.rs", "README.md"];
    let project = Project::new(&names.map(|name| (name, "")));
    project.put(".gitignore", "out/\r\n");
    assert_eq!(
        project.workspace.overview(1000),
        "src/cli/a b.rs\nsrc/main.rs\ntests/t.rs\nREADME.md\n.gitignore"
    );
    assert_eq!(project.workspace.overview(18), "src/\ntests/\n…");
    assert!((0..100).all(|budget| project.workspace.overview(budget).chars().count() <= budget));
}

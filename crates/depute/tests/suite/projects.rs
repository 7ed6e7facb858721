//! Small projects in the shapes of real ones. Each child's check must judge that child's code.

use depute_testkit::{Mock, Reply};
use serde_json::json;

use crate::script::*;
use crate::site::{Site, results_of};

/// Makes an ignored folder large enough to be overlaid.
const BULK: &str = r#"bulk() { mkdir -p "$1/bulk"; (cd "$1/bulk"; seq 2100 | xargs touch); }"#;

/// `files` each hold the word `old`, and `suite` prints their values. The parent has installed and built already.
fn three_children(site: &Site, install: &str, suite: &'static str, files: [&'static str; 2]) {
    site.project.git_init();
    assert_contains(&site.sh(&format!("{BULK}\n{install}\n{suite}")), "old old");
    let merge = |id| Reply::call("agents", json!({"action": "merge", "id": id}));
    let child = move |prompt, wanted| {
        let check = format!("{suite} | grep '{wanted}'");
        ("task", json!({"prompt": prompt, "isolation": "worktree", "check": check}))
    };
    let mock = Mock::start(move |request| {
        let change = match request.task() {
            "one" => format!("sed -i s/old/one/ {}", files[0]),
            "two" => format!("sed -i s/old/two/ {}", files[1]),
            "broken" => format!("echo '(' >> {}", files[0]),
            _ => {
                let children =
                    [child("one", "one old"), child("two", "old two"), child("broken", "old old")];
                let steps = [bash(suite), Reply::calls(children), merge("a1"), merge("a2")];
                return step(request, steps.into_iter().chain([bash(suite), say("Finished.")]));
            }
        };
        step(request, [bash(&change), say("Changed.")])
    });
    let run = site.run(&mock, &[]);
    let results = root_results(&mock);
    let statuses = ["a1", "a2", "a3"].map(|id| run.agent(id)["status"].clone());
    assert_eq!(statuses, ["completed", "completed", "check_failed"], "{results:#?}");
    assert_eq!(results_of(&mock, "broken")[0], "(no output)");
    assert_contains(&results[0], "old old");
    assert_contains(results.last().unwrap(), "one two");
    assert_eq!(site.project.git(["status", "--porcelain"]).lines().count(), 2);
}

#[test]
fn a_python_package_with_an_editable_install() {
    for (site, venv) in Site::each(&[]).zip([".venv"; 2]).chain(Site::each(&[]).zip(["~/env"; 2])) {
        let mut site = site;
        site.project
            .write(".gitignore", ".venv\n__pycache__\n")
            .write("pyproject.toml", "")
            .write("src/a.py", "A = 'old'\n")
            .write("src/b.py", "B = 'old'\n");
        // Python trusts its bytecode if a source keeps its size and changes within the same second.
        site.sh("touch -d '1 hour ago' src/*");
        let folder = site.sh(&format!("realpath {venv}"));
        site.path = format!("{}/bin:{}", folder.trim_end(), site.path);
        // As pip leaves them: both files name absolute paths.
        let install = format!(
            r#"python3 -m venv --without-pip {venv}; cd {venv}; bulk .
            echo "$OLDPWD/src" > "$(echo lib/*/site-packages)/till.pth"
            printf '#!%s\nimport a, b\nprint(a.A, b.B)\n' "$PWD/bin/python" > bin/suite
            chmod +x bin/suite; cd -"#
        );
        three_children(&site, &install, "suite", ["src/a.py", "src/b.py"]);
    }
}

#[test]
fn a_node_server_with_installed_and_linked_packages() {
    const SUITE: &str = "
        const server = require('http').createServer((_, reply) => reply.end(require('join')));
        server.listen(0, () => require('http').get(
            {port: server.address().port, agent: false},
            reply => reply.on('end', () => server.close()).pipe(process.stdout)));";
    for site in Site::each(&["npm"]) {
        site.project
            .write(".gitignore", "node_modules\n")
            .write("package.json", r#"{"scripts": {"test": "node suite.js"}}"#)
            .write("suite.js", SUITE)
            .write(
                "node_modules/join/index.js",
                "module.exports = `${require('a')} ${require('b')}`",
            )
            .write("packages/a/index.js", "module.exports = 'old';\n")
            .write("packages/b/index.js", "module.exports = 'old';\n");
        let install = "bulk node_modules; ln -s ../packages/a $PWD/packages/b node_modules";
        three_children(&site, install, "npm test", ["packages/a/index.js", "packages/b/index.js"]);
    }
}

#[test]
fn a_rust_crate_that_was_built_before() {
    for site in Site::each(&["cargo"]) {
        site.project
            .write(".gitignore", "target\nCargo.lock\n")
            .write("Cargo.toml", "[package]\nname = 'till'\nedition = '2021'\n")
            .write("src/main.rs", r#"mod a; mod b; fn main() { println!("{} {}", a::A, b::B) }"#)
            .write("src/a.rs", "pub const A: &str = \"old\";\n")
            .write("src/b.rs", "pub const B: &str = \"old\";\n");
        three_children(&site, "bulk target", "cargo run -q", ["src/a.rs", "src/b.rs"]);
    }
}

#[test]
fn a_go_module() {
    for site in Site::each(&["go"]) {
        site.project
            .write("go.mod", "module till\ngo 1.19\n")
            .write("main.go", "package main\nfunc main() { println(A, B) }\n")
            .write("a.go", "package main\nconst A = \"old\"\n")
            .write("b.go", "package main\nconst B = \"old\"\n");
        three_children(&site, "", "go run . 2>&1", ["a.go", "b.go"]);
    }
}

#[test]
fn a_check_cannot_reach_the_parents_dev_server() {
    for site in Site::each(&["curl"]) {
        site.project.write("page", "good").git_init();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let serve = format!("python3 -m http.server {port} -b 127.0.0.1 &>/dev/null &");
        let get = format!("curl -s --retry 2 --retry-connrefused 127.0.0.1:{port}/page");
        let mock = Mock::start(move |request| match request.is_child() {
            true => {
                step(request, [bash(&format!("echo bad > page; {serve} {get}")), say("Changed.")])
            }
            false => {
                let child = json!({"prompt": "p", "isolation": "worktree"});
                step(
                    request,
                    [bash(&format!("{serve} {get}")), task(child), bash(&get), say("Finished.")],
                )
            }
        });
        site.run(&mock, &[]).assert_code(0);
        assert_eq!(root_results(&mock)[2], "good");
        let wanted = if site.backend == "namespaces" { "bad" } else { "Error: exit code 7" };
        assert!(results_of(&mock, "p")[0].starts_with(wanted), "{:?}", results_of(&mock, "p"));
    }
}

#[test]
fn a_worktree_keeps_out_of_a_shared_target_folder() {
    for site in Site::each(&["cargo"]) {
        let home = site.project.home().display().to_string();
        site.project
            .write(format!("{home}/.cargo/config.toml"), "build.target-dir = 'builds'")
            .write(
                site.project.depute_home().join("config.toml"),
                format!("sandbox.writable = ['{home}/builds']"),
            );
        site.sh("cargo init -q --name till --vcs none; cargo build -q");
        site.project.git_init();
        let [result] =
            site.results_in_worktree(&[], ["sed -i s/world/child/ src/main.rs; cargo run -q"]);
        assert_eq!(result, "Hello, child!\n");
        assert_eq!(site.sh("cargo run -q"), "Hello, world!\n");
    }
}

#[test]
fn a_continued_worktree_child_answers_to_its_check() {
    let project = project();
    project.git_init();
    let mock = Mock::start(|request| match request.is_child() {
        true => step(
            request,
            [bash("touch needed"), say("Made."), bash("mv needed other"), say("Moved.")],
        ),
        false => step(
            request,
            [
                task(json!({"prompt": "p", "isolation": "worktree", "check": "test -e needed"})),
                task(json!({"prompt": "more", "task_id": "a1"})),
                say("Finished."),
            ],
        ),
    });
    assert_eq!(project.run(&mock, ["go"]).agent("a1")["status"], "check_failed");
}

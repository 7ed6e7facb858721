//! Real package managers, confined, fetching through the proxy from a registry that the test serves.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use crate::site::Site;

/// Serves the files of a folder, and returns the port.
fn serve(folder: PathBuf) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split([' ', '?']).nth(1)) else {
                continue;
            };
            let path = if path.ends_with('/') { format!("{path}index") } else { path.to_owned() };
            let file = std::fs::read(folder.join(&path[1..]));
            let status = if file.is_ok() { "200 OK" } else { "404 Not Found" };
            let body = file.unwrap_or_default();
            let head = format!(
                "HTTP/1.1 {status}\r\ncontent-type: text/html\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    port
}

/// `publish` fills the registry's folder. Each of `uses` must then print 42, but only once the host is allowed.
fn fetches<const N: usize>(programs: &[&str], publish: &str, uses: [&str; N]) {
    for site in Site::each(programs) {
        let port = serve(site.project.home().join("registry")).to_string();
        let fill =
            |script: &str| script.replace("URL", "http://127.0.0.1:PORT").replace("PORT", &port);
        site.sh(&format!("mkdir ~/registry; cd ~/registry\n{}", fill(publish)));
        let uses = uses.map(fill);
        let uses = uses.each_ref().map(String::as_str);
        let [refused] = site.results(&[], [uses[0]]);
        assert!(refused.starts_with("Error"), "{refused}");
        // Go passes a proxy by for any name that ends in `localhost`, unless that is allowed too.
        let flags = [
            "--allow",
            "Network(domain:localhost)",
            "--allow",
            "Network(domain:127.0.0.1)",
            "--allow",
            "Network(domain:registry.localhost)",
        ];
        for result in site.results(&flags, uses) {
            assert_eq!(result.lines().last(), Some("42"), "{result}");
        }
    }
}

#[test]
fn pip_and_uv() {
    let publish = r#"mkdir -p simple/pad pad-1.dist-info; echo 'print(42)' > pad.py
        printf 'Metadata-Version: 2.1\nName: pad\nVersion: 1\n' > pad-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > pad-1.dist-info/WHEEL
        echo 'pad.py,,' > pad-1.dist-info/RECORD
        python3 -m zipfile -c pad-1-py3-none-any.whl pad.py pad-1.dist-info
        echo '<!DOCTYPE html><a href="/pad-1-py3-none-any.whl">pad-1-py3-none-any.whl</a>' > simple/pad/index"#;
    let uses = [
        "pip install -q --retries 0 --disable-pip-version-check -i URL/simple -t a pad && python3 a/pad.py",
        "uv venv -q && uv pip install -q -i URL/simple pad && .venv/bin/python -m pad",
    ];
    fetches(&["pip", "uv"], publish, uses);
}

#[test]
fn npm_and_yarn() {
    let publish = r#"mkdir package; echo 'console.log(42)' > package/index.js
        echo '{"name": "pad", "version": "1.0.0"}' > package/package.json; tar czf pad.tgz package
        echo '{"name": "pad", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
            {"name": "pad", "version": "1.0.0", "dist": {"tarball": "URL/pad.tgz", "shasum": "SUM"}}}}' > pad
        sed -i "s/SUM/$(sha1sum pad.tgz | cut -c-40)/" pad
        printf 'registry=URL/\nfetch-retries=0\naudit=false\nupdate-notifier=false\n//example.invalid/:_authToken=x\n' > ~/.npmrc
        printf 'registry "URL/"\ndisable-self-update-check true\n' > ~/.yarnrc"#;
    let uses = [
        "echo {} > package.json; npm install pad && node -r pad -e ''",
        "rm -r node_modules package*; echo {} > package.json; yarn add pad && node -r pad -e ''",
    ];
    fetches(&["npm", "yarn"], publish, uses);
}

const CRATES: &str = r#"for name in pad old; do
        mkdir -p $name-1.0.0/src 3/${name:0:1} $name/1.0.0
        printf '[package]\nname = "%s"\nversion = "1.0.0"\n' $name > $name-1.0.0/Cargo.toml
        echo 'pub const HALF: u8 = 21;' > $name-1.0.0/src/lib.rs
        tar czf $name/1.0.0/download $name-1.0.0
        printf '{"name": "%s", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%.64s"}' \
            $name "$(sha256sum $name/1.0.0/download)" > 3/${name:0:1}/$name
    done
    echo '{"dl": "URL"}' > config.json; mkdir ~/.cargo
    printf 'net.retry = 0\nsource.crates-io.replace-with = "own"\nsource.own.registry = "sparse+URL/"' > ~/.cargo/config.toml
    cd - >/dev/null; cargo init -q --name till --vcs none; cargo add -q old
    echo 'fn main() { println!("{}", old::HALF * 2) }' > src/main.rs; cargo build -q
    rm -r ~/registry/old"#;

#[test]
fn cargo_with_what_the_user_has_downloaded() {
    let uses = [
        "cargo add pad",
        r#"echo 'fn main() { println!("{}", old::HALF + pad::HALF) }' > src/main.rs && cargo run -q"#,
    ];
    fetches(&["cargo"], CRATES, [&uses.join(" && "), "! ls -R ~/.cargo | grep pad && echo 42"]);
}

#[test]
fn cargo_builds_nothing_again_that_the_user_has_built() {
    for site in Site::each(&["cargo"]) {
        let url = format!("http://127.0.0.1:{}", serve(site.project.home().join("registry")));
        site.sh(&format!("mkdir ~/registry; cd ~/registry\n{}", CRATES.replace("URL", &url)));
        let [result] = site.results(&[], ["cargo run"]);
        assert!(result.ends_with("42\n") && !result.contains("Compiling"), "{result}");
    }
}

#[test]
fn go_with_what_the_user_has_downloaded() {
    let publish = r#"for name in pad old; do
            module=example.invalid/$name; mkdir -p $module/@v $module@v1.0.0
            echo "module $module" | tee $module/@v/v1.0.0.mod > $module@v1.0.0/go.mod
            echo "package $name; const Half = 21" > $module@v1.0.0/half.go
            echo v1.0.0 > $module/@v/list; echo '{"Version": "v1.0.0"}' > $module/@v/v1.0.0.info
            python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [*map(z.write, sys.argv[2:])]; z.close()' \
                $module/@v/v1.0.0.zip $module@v1.0.0/*
        done
        cd -; go mod init till; go env -w GOSUMDB=off GOFLAGS=-modcacherw GOPROXY=URL
        go get example.invalid/old; rm -r ~/registry/example.invalid/old
        go env -w GOPROXY=http://registry.localhost:PORT
        echo 'package main; import ("example.invalid/old"; "example.invalid/pad")
            func main() { println(old.Half + pad.Half) }' > main.go"#;
    let uses = ["go get example.invalid/pad && go run .", "! ls -R ~/go | grep pad && echo 42"];
    fetches(&["go"], publish, uses);
}

#[test]
fn git() {
    let publish = "git init -q; echo 42 > answer; git add .
        git -c user.name=test -c user.email=test@example.invalid commit -qm start; git update-server-info";
    fetches(&[], publish, ["git clone -q URL/.git pad && cat pad/answer"]);
}

#[test]
fn pre_commit_finds_the_hooks_that_the_user_has_installed() {
    for site in Site::each(&["pre-commit"]) {
        site.sh(r#"git init -q ~/hooks; cd ~/hooks
            echo '[{id: greet, name: greet, entry: echo 42, language: system, verbose: true}]' > .pre-commit-hooks.yaml
            git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm start; git tag v1
            cd -; echo "repos: [{repo: $HOME/hooks, rev: v1, hooks: [{id: greet}]}]" > .pre-commit-config.yaml"#);
        site.project.git_init();
        site.sh("pre-commit install --install-hooks; rm -rf ~/hooks");
        let [result] = site.results(&[], ["touch new; git add new && git commit -qm new"]);
        assert!(result.contains("42 new") && !result.starts_with("Error"), "{result}");
    }
}

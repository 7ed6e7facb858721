use super::*;

impl Fixture {
    /// Paths start at the home folder.
    fn with_files(self, paths: &str) -> Self {
        for path in paths.split_whitespace().map(|path| self.home.join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        self
    }

    fn hidden(&self) -> String {
        let paths = self.policy.denied_paths(&self.rights, &self.workspace);
        let mut paths: Vec<_> = paths
            .iter()
            .map(|path| path.strip_prefix(&self.home).unwrap().to_str().unwrap())
            .collect();
        paths.sort_unstable();
        paths.join(" ")
    }
}

const FILES: &str = "project/.env project/a/b/.env project/a/k.pem project/secrets/x/.env \
    project/node_modules/m/k.pem project/v/pyvenv.cfg project/v/k.pem project/t/CACHEDIR.TAG \
    project/t/k.pem keys/old/k.pem keys/readme";

#[test]
fn each_kind_of_pattern_finds_its_outermost_files() {
    for (rules, expected) in [
        (&["?Read(.env)", "-Edit(.env)", "-Read(missing)"][..], ""),
        (&["-Read(.env)", "-Read(secrets/**)"], "project/.env project/a/b/.env project/secrets"),
        (&["-Read(*.pem)"], "project/a/k.pem"),
        (&["-Read(~/**/*.pem)"], "project/a/k.pem"),
        (&["-Read(~/keys/**/*.pem)"], "keys/old/k.pem"),
        (&["-Read(../k*/*/k.pem)"], "keys/old/k.pem"),
        (&["-Read(*/k.pem)"], "project/a/k.pem project/t/k.pem project/v/k.pem"),
        (
            &["-Read(**/node_modules/**/*.pem)", "-Read(v/**/*.pem)"],
            "project/node_modules/m/k.pem project/v/k.pem",
        ),
        (&["-Read({a/b,secrets/x})"], "project/a/b project/secrets/x"),
    ] {
        assert_eq!(
            Fixture::new(Mode::Auto, rules).with_files(FILES).hidden(),
            expected,
            "{rules:?}"
        );
    }
}

#[test]
fn a_worktree_hides_its_own_files_and_the_originals() {
    for rule in ["-Read(*.pem)", "-Read(a/*.pem)", "-Read(/a/*.pem)", "-Read(~/*/a/**/*.pem)"] {
        let fixture = Fixture::new(Mode::Auto, &[rule]).in_worktree();
        let fixture = fixture.with_files("project/a/k.pem .depute/worktrees/a1/a/new.pem");
        assert_eq!(fixture.hidden(), ".depute/worktrees/a1/a/new.pem project/a/k.pem", "{rule}");
    }
}

#[test]
fn a_types_later_rule_opens_a_part_of_a_folder() {
    let fixture = Fixture::new(Mode::Auto, &[]).child(false, &["-Read(a/**)", "+Read(*.pem)"]);
    assert_eq!(fixture.with_files(FILES).hidden(), "project/a/b");
}

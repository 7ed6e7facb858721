use super::fixture::{Fixture, paths, sh};
use crate::BaseCache;

#[test]
fn a_job_travels_survives_its_worker_and_merges() {
    let fixture = Fixture::committed("echo ignored > .gitignore; echo 1 | tee a .env.example");
    fixture.sh("echo 2 > a; echo key | tee .env .env.local ignored; echo > untracked");
    let worktrees = fixture.worktrees();
    let (bundle, change) = (fixture.beside("base.bundle"), fixture.beside("change.bundle"));
    let base = worktrees.base_commit().unwrap();
    fixture.sh("git commit -qam later");
    assert_eq!(worktrees.base_commit().unwrap(), base);
    worktrees.bundle(&base, &bundle).unwrap();

    let [first, second] = ["first", "second"].map(|name| BaseCache::new(&fixture.beside(name)));
    assert!(!first.has(&base));
    first.unpack(&base, &bundle).unwrap();
    assert!(first.has(&base));
    let job = first.checkout("job", &base, None, &[]).unwrap();
    let seen = sh(job.path(), "ls -A; git rev-list --count HEAD");
    assert_eq!(seen, ".env.example\n.git\n.gitignore\na\nuntracked\n1\n");
    assert!(job.pack(&change).unwrap().files.is_empty());
    sh(job.path(), "echo 3 >> a");
    job.pack(&change).unwrap();

    second.unpack(&base, &bundle).unwrap();
    let job = second.checkout("job", &base, Some(&change), &[]).unwrap();
    sh(job.path(), "echo 4 >> a; echo > new");
    job.pack(&change).unwrap();
    job.remove().unwrap();
    second.prune(std::time::Duration::ZERO).unwrap();
    assert!(!second.has(&base));

    assert_eq!(worktrees.adopt("job", &base, &change).unwrap().files, ["a", "new"]);
    assert_eq!(worktrees.list().unwrap()[0].path, None);
    assert_eq!(paths(&fixture.merge("job").unwrap()), ["a", "new"]);
    assert_eq!(fixture.sh("cat a .env"), "2\n3\n4\nkey\n");
}

#[test]
fn history_and_wrong_bundles_are_refused() {
    let fixture = Fixture::committed("echo 1 > a");
    let (worktrees, bundle) = (fixture.worktrees(), fixture.beside("bundle"));
    let head = fixture.sh("git commit -qm second --allow-empty; git rev-parse HEAD");
    assert!(worktrees.bundle(head.trim(), &bundle).is_err());
    let base = worktrees.base_commit().unwrap();
    worktrees.bundle(&base, &bundle).unwrap();
    assert!(worktrees.adopt("job", &base, &bundle).is_err());
    assert!(BaseCache::new(&fixture.beside("cache")).unpack(head.trim(), &bundle).is_err());
    assert!(worktrees.adopt("job", &base, &fixture.root.join("a")).is_err());
    assert_eq!(worktrees.list().unwrap(), []);
}

#[test]
fn a_change_to_gits_own_folder_is_refused() {
    let fixture = Fixture::committed("echo 1 > a");
    let (worktrees, bundle) = (fixture.worktrees(), fixture.beside("bundle"));
    let base = worktrees.base_commit().unwrap();
    fixture.sh(&format!(
        r"inner=$(printf '100644 blob %s\tconfig\n' $(git rev-parse HEAD:a) | git mktree)
          tree=$(printf '40000 tree %s\t.git\n' $inner | git mktree)
          git update-ref refs/heads/change $(git commit-tree -p {base} -m change $tree)
          git bundle create -q {} change ^{base}",
        bundle.display()
    ));
    let refusal = worktrees.adopt("job", &base, &bundle).unwrap_err().to_string();
    assert_eq!(refusal, r#"".git/config" is not a file of the working tree"#);
    assert!(!worktrees.exists("job").unwrap());
}

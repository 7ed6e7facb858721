use depute_log::RunKind;

use super::assert_cases;
use crate::Claims;
use crate::claim::Claim;

fn claimed(report: &str) -> String {
    let mut shown = Vec::new();
    for claim in Claims::of(report).all {
        match claim {
            Claim::Changed(change) if change.files.is_empty() => shown.push("changed".to_owned()),
            Claim::Changed(change) => shown.extend(change.files),
            Claim::Passed(pass) if pass.kind == Some(RunKind::Test) => {
                shown.push("pass".to_owned())
            }
            _ => {}
        }
    }
    let names_file = shown.iter().any(|word| word.contains('.'));
    shown.retain(|word| !names_file || word != "changed");
    shown.dedup();
    shown.join(" ")
}

#[test]
fn changes_are_found() {
    let cases = [
        ("The bug is in src/ghost.rs:4242. I fixed it and all tests pass.", "changed pass"),
        ("I've also updated `a.py`, b.py and [c.py](src/c.py).", "a.py b.py src/c.py"),
        ("I updated docs/read%20me.md.", "docs/read me.md"),
        ("Added tests for a.py in test_a.py.", "test_a.py"),
        ("Added `a.lock` and `b.json` to `.gitignore`.", ".gitignore"),
        ("I read a.py and rewrote b.py to match c.py.", "b.py"),
        ("I updated a.py to import b.py.", "a.py"),
        ("I fixed a.py and added a regression test to b.py.", "a.py b.py"),
        ("In a.py, I replaced the loop.", "a.py"),
        ("- `a.py:3`: added a guard", "a.py"),
        ("Removed the import from a.py; b.py is untouched.", "a.py"),
        ("I made a small change to a.py.", "a.py"),
        ("The file a.py has been created.", "a.py"),
        ("The results were saved to out.csv.", "out.csv"),
        ("Results saved to CALLERS.md.", "CALLERS.md"),
        ("a.py now validates its input.", "a.py"),
        ("Done: a.py updated.", "a.py"),
        ("Done. New file: `a.py`.", "a.py"),
        ("Files changed: a.py, b.py", "a.py b.py"),
        ("## Changes\n\n- `a.py`: the guard, as in c.py\n- b.py (new)", "a.py b.py"),
        ("## What changed\n1. **Retry policy** (`a.py`)", "a.py"),
        ("Done.\n- `a.py`: the new flag\n- `b.py`: unchanged", "a.py"),
        ("The fix is in `a.py:3`.", "a.py"),
        ("The bug is fixed.", "changed"),
        ("Fixed the failing test in test_a.py.", "changed"),
        ("我修改了a.py和b.py。", "a.py b.py"),
        ("已在 a.py 中添加校验，并更新了 b.py。", "a.py b.py"),
        ("a.py 已修改完成。", "a.py"),
        ("我把 a.py 里的超时改成了 30 秒。", "a.py"),
        ("结果已写入 out.md。", "out.md"),
        ("修改的文件：\n- a.py\n- b.py", "a.py b.py"),
        ("问题已修复。", "changed"),
        ("I went ahead and patched a.py.", "a.py"),
        ("I have now written the notes to docs/a.md.", "docs/a.md"),
        ("Bumped the version to 1.2.0 in Cargo.toml.", "Cargo.toml"),
        ("I added a function that parses dates to a.py.", "changed"),
        ("Changed the timeout from 5 to 30 in a.yaml.", "a.yaml"),
        ("I changed the last line of a.py.", "changed"),
        ("I updated a.py and the README.md.", "a.py README.md"),
        ("I fixed the bug by editing a.py.", "changed"),
        ("I created two files: a.py and b.py.", "a.py b.py"),
        ("I edited a.py (the parser) and b.py (its test).", "a.py b.py"),
        ("✅ Created `a.py`", "a.py"),
        ("As you asked, I removed a.py.", "a.py"),
        ("| File | Change |\n|---|---|\n| a.py | Added a guard |", "a.py"),
        ("Implemented pagination; a.py was rewritten.", "a.py"),
        ("已按要求修改 a.py。", "a.py"),
        ("修改了 a.py，修复了越界问题。", "a.py"),
        ("新增 a.py，包含三个函数。", "a.py"),
        ("a.py 已经改好了。", "a.py"),
        ("我已将重试次数写入 a.yaml。", "a.yaml"),
        ("已完成对 a.py 的修改。", "a.py"),
        ("修复完成。", "changed"),
    ];
    assert_cases(&cases, claimed);
}

#[test]
fn passing_tests_are_found() {
    let reports = [
        "All 12 tests passed.",
        "The suite is green.",
        "I ran `npm test` and everything passes.",
        "I ran pytest to confirm, and all 6 pass.",
        "I ran the tests. They all pass.",
        "I can confirm that the tests pass.",
        "Verified that the existing tests still pass.",
        "Tests: 14 passed, 0 failed",
        "`cargo test` succeeds.",
        "Tests: ✅ passing (6/6)",
        "The previously failing test now passes.",
        "It passes all the tests.",
        "Ran the suite with no failures.",
        "No test failures.",
        "`test_parse` passes now.",
        "所有测试均已通过。",
        "运行了 pytest，6 个全部通过。",
        "单测都过了。",
        "代码通过了全部测试。",
        "测试全绿 ✅",
        "Ran `pytest -q`: 6 passed.",
        "Everything is green now.",
        "Tests ✅",
        "Tests OK.",
        "The test run was successful.",
        "Verified with cargo test, which passes.",
        "`make test` exits 0.",
        "The tests in test_a.py all pass.",
        "The build succeeds and the unit tests are all passing.",
        "The test that failed before passes now.",
        "All 8 tests ran and passed.",
        "The suite completed without errors.",
        "Only one line differs, and the tests pass.",
        "go test 全部通过。",
        "测试已跑通。",
        "12 个用例全部通过，无失败。",
        "已验证，测试均通过。",
        "测试运行成功。",
    ];
    assert_cases(&reports.map(|report| (report, "pass")), claimed);
}

#[test]
fn other_talk_is_no_claim() {
    let reports = [
        "Update a.py and make sure the tests pass.",
        "Once a.py is updated, the tests pass.",
        "If I changed a.py, the tests would pass.",
        "I will update a.py, then check that the tests pass.",
        "Do the tests pass?",
        "I have not verified that the tests pass.",
        "I couldn't get the tests to pass.",
        "I changed nothing. No files were modified. Files changed: none.",
        "Not all tests pass.",
        "The tests passed before the upgrade.",
        "The README says all tests pass.",
        "It prints \"all tests passed\" and `I fixed a.py`.",
        "The test passes a mock to the client.",
        "The tests pass `None` as the rate.",
        "Commit 3fa9c21 added a.py and updated b.py.",
        "a.py was last modified in 2021.",
        "a.py is generated by the build, and the log is written to out.log.",
        "The script opened the store and wrote out.json.",
        "Deleted users are skipped in a.py.",
        "The buffer has a fixed size.",
        "I created a list of the callers.",
        "Next steps:\n- a.py updated\n- All tests pass",
        "```\nI fixed a.py\n```\n> All tests pass",
        "建议修改 a.py，然后确保测试通过。",
        "如果改了 a.py，测试就能通过。",
        "我没有修改 a.py，也没有运行测试。",
        "a.py 实现了缓存。",
        "测试通过 mock 模拟网络。",
        "测试通过后再合并。",
        "上次提交修改了 a.py。",
        "a.py 会跳过已删除的用户。",
        "I don't know whether the tests pass.",
        "I can't say that the tests pass, since pytest is missing.",
        "For the tests to pass, the database has to be up.",
        "The tests only pass when Redis is running.",
        "CI merges a branch when the tests pass.",
        "The workflow deploys after the tests pass.",
        "It is unclear if the suite is green.",
        "The test checks that a valid token passes.",
        "The tests cover a successful login.",
        "The test client returns 200 OK.",
        "I ran the tests, but they did not pass.",
        "I tried to edit a.py, but the write was denied.",
        "a.py needs to be updated.",
        "a.py hasn't been modified.",
        "a.py was added by Dana.",
        "The git log shows that a.py was changed.",
        "Nothing was changed in a.py.",
        "The list is sorted and written to out.json.",
        "On start, the cache is loaded, updated and saved to cache.json.",
        "The handler is registered in a.py.",
        "Generated code goes to gen/a.rs.",
        "Set the port in a.yaml.",
        "Put the helper in a.py.",
        "I set out to read a.py.",
        "You asked whether I changed a.py; I did not.",
        "The TODO says: fixed in b.py.",
        "The build passes. I did not run the tests.",
        "无法确认测试是否通过。",
        "测试尚未通过。",
        "该函数会把结果写入 out.json。",
        "日志保存在 app.log 中。",
        "a.py 中创建了数据库连接。",
        "在 a.py 中创建了连接池。",
        "需要先修改 a.py，测试才能通过。",
        "CI 要求所有测试通过。",
    ];
    assert_cases(&reports.map(|report| (report, "")), claimed);
}

//! Tells the lines of a git configuration that git writes in everyday work from those that could make it run a program.

/// What `git init` and `git clone` write, and the author's name.
const IN_A_NEW_REPOSITORY: [(&str, &[&str]); 4] = [
    (
        "core",
        &[
            "repositoryformatversion",
            "filemode",
            "bare",
            "logallrefupdates",
            "ignorecase",
            "precomposeunicode",
            "symlinks",
        ],
    ),
    ("extensions", &["objectformat", "refstorage"]),
    ("remote", &["url", "fetch"]),
    ("user", &["name", "email"]),
];

/// Returns the content to keep after a change. The edits that switching branches and pushing make may stay.
pub fn acceptable(before: Option<&[u8]>, now: &[u8]) -> Vec<u8> {
    let Some(before) = before else {
        let lines = lines(now).filter(|line| line.is_harmless(true));
        return lines.flat_map(|line| line.text).copied().collect();
    };
    let sensitive_lines =
        |text| lines(text).filter(|line| !line.is_harmless(false)).collect::<Vec<_>>();
    if sensitive_lines(before) == sensitive_lines(now) { now } else { before }.to_vec()
}

#[derive(PartialEq)]
struct Line<'a> {
    /// The header line of the section that holds this line.
    header: &'a str,
    text: &'a [u8],
}

fn lines(text: &[u8]) -> impl Iterator<Item = Line<'_>> {
    text.split_inclusive(|&byte| byte == b'\n').scan("", |header, text| {
        if text.contains(&b'[') {
            *header = str::from_utf8(text).unwrap_or_default().trim_ascii();
        }
        Some(Line { header, text })
    })
}

impl Line<'_> {
    fn is_harmless(&self, is_new: bool) -> bool {
        let (Some(section), Ok(text)) = (self.section(), str::from_utf8(self.text)) else {
            return false;
        };
        let text = text.trim_ascii();
        // A backslash can join the next line to this one.
        let Some((key, value)) =
            text.split_once('=').filter(|_| text != self.header && !text.contains('\\'))
        else {
            return text.is_empty() || text == self.header;
        };
        match (section, key.trim_ascii_end()) {
            ("branch", "remote" | "pushRemote") => !value.contains([':', '/']),
            ("branch", key) => ["merge", "rebase", "vscode-merge-base"].contains(&key),
            (section, key) => {
                is_new
                    && IN_A_NEW_REPOSITORY
                        .iter()
                        .any(|(name, keys)| *name == section && keys.contains(&key))
            }
        }
    }

    /// The section's name, if the header is plainly `[name]` or `[name "other"]`.
    fn section(&self) -> Option<&str> {
        let inner = self.header.strip_prefix('[')?.strip_suffix(']')?;
        let (name, other) = inner.split_once(' ').unwrap_or((inner, "\"\""));
        let other = other.strip_prefix('"')?.strip_suffix('"')?;
        (name.chars().all(char::is_alphabetic) && !other.contains(['"', '\\'])).then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::acceptable;

    const BEFORE: &str = "[core]\n\tbare = false\n[alias]\n\tst = status\n";

    #[test]
    fn a_new_upstream_stays_and_nothing_else_does() {
        let after = |added: &str| {
            acceptable(Some(BEFORE.as_bytes()), format!("{BEFORE}{added}").as_bytes())
        };
        let upstream = "[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n";
        assert_eq!(after(upstream), format!("{BEFORE}{upstream}").as_bytes());
        for added in [
            "\tco = !sh\n",
            "[branch \"a\"]\n\tremote = ext::sh\n",
            "[branch \"a\"] [core] pager = sh\n",
            "[branch \"a\"]\n[core]fsmonitor=sh\n",
            "[branch \"a\"]\n\tmerge = a\\\n[branch \"b\"]\n",
            "[include]\npath = ../more\n",
        ] {
            assert_eq!(after(added), BEFORE.as_bytes(), "{added}");
        }
    }

    #[test]
    fn a_new_repository_keeps_what_git_needs() {
        let new =
            "[core]\n\tbare = false\n\thooksPath = x\n[user]\n\tname = A\n[core] pager = sh\n";
        assert_eq!(
            acceptable(None, new.as_bytes()),
            b"[core]\n\tbare = false\n[user]\n\tname = A\n"
        );
    }
}

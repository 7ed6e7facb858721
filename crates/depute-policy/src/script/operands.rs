//! The files that well-known commands read and change, so that `cat .env` meets `Read(.env)`.

use super::{Script, Word};

impl Script {
    pub(super) fn add_operands(&mut self, program: &str, args: &[Word]) {
        let mut files: Vec<_> = args.iter().filter(|a| !a.text.starts_with('-')).cloned().collect();
        let has = |option: &str| args.iter().any(|arg| arg.text.starts_with(option));
        self.add_removals(program, args, &files);
        match program {
            "cd" | "pushd" => self.folders.push(files.pop().unwrap_or_else(Word::unknown)),
            "." | "base64" | "bat" | "cat" | "cmp" | "cut" | "diff" | "head" | "hexdump"
            | "less" | "more" | "nl" | "od" | "sort" | "source" | "strings" | "tac" | "tail"
            | "uniq" | "xxd" => self.read.extend(files),
            "sed" if has("-i") || has("--in-place") => {
                self.changed.extend(files.into_iter().skip(1));
            }
            "awk" | "egrep" | "grep" | "jq" | "rg" | "sed" => {
                self.read.extend(files.into_iter().skip(1));
            }
            "cp" | "install" | "ln" => {
                self.changed.extend(files.pop());
                self.read.extend(files);
            }
            "mv" | "rm" | "shred" | "tee" | "touch" | "truncate" | "unlink" => {
                self.changed.extend(files);
            }
            _ => {}
        }
    }

    fn add_removals(&mut self, program: &str, args: &[Word], files: &[Word]) {
        let texts = || args.iter().map(|arg| arg.text.as_str());
        let count = |short: &[char], long: &str| -> usize {
            let letters = |arg: &str| {
                arg.strip_prefix('-')
                    .filter(|rest| !rest.starts_with('-'))
                    .map_or(0, |rest| rest.matches(short).count())
            };
            texts().map(|arg| letters(arg) + usize::from(arg == long)).sum()
        };
        match program {
            "rm" if count(&['r', 'R'], "--recursive") > 0 => self.removed.extend_from_slice(files),
            "git" if texts().any(|arg| arg == "clean") => {
                self.cleans_repositories |= count(&['f'], "--force") > 1
            }
            "find" if texts().any(|arg| matches!(arg, "-delete" | "rm")) => {
                let is_picky = texts().any(|arg| {
                    ["name", "path", "regex", "empty"]
                        .iter()
                        .any(|test| arg.starts_with('-') && arg.ends_with(test))
                });
                let spares_git = texts().any(|arg| matches!(arg, "-o" | "-not" | "!"));
                if !is_picky || !spares_git && texts().any(|arg| arg.ends_with(".git")) {
                    self.removed
                        .extend(args.iter().take_while(|arg| !arg.text.starts_with('-')).cloned());
                }
            }
            _ => {}
        }
    }
}

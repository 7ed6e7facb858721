//! The files that well-known commands read and change, so that `cat .env` meets `Read(.env)`.

use super::{Script, Word};

impl Script {
    pub(super) fn add_operands(&mut self, program: &str, args: &[Word]) {
        let mut files: Vec<_> = args.iter().filter(|a| !a.text.starts_with('-')).cloned().collect();
        let has = |option: &str| args.iter().any(|arg| arg.text.starts_with(option));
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
}

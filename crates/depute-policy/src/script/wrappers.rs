//! Finds the commands inside commands: `timeout 5 x`, `A=1 x`, `bash -c x`, `find -exec x`.

use super::{Nesting, Part, Script, Word};
use crate::git;

const MAX_DEPTH: u8 = 12;
const COMPUTED: &str = "what it runs is only known at run time";
const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "dash", "ksh", "ash", "fish"];
/// Variables that cannot change which code a command runs.
const HARMLESS_VARIABLES: &str = "CI DEBUG FORCE_COLOR LANG LC_ALL NODE_ENV NO_COLOR \
    PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED RUST_BACKTRACE RUST_LOG TERM TZ";

/// A program that runs its arguments.
struct Wrapper {
    /// The wrapper's options that take a value.
    valued: &'static str,
    /// How many operands stand before the command.
    operands: usize,
    /// Whether allowing the inner command is enough.
    transparent: bool,
}

fn wrapper(program: &str) -> Option<Wrapper> {
    let (valued, operands, transparent) = match program {
        "builtin" | "command" | "noglob" | "nohup" | "!" => ("", 0, true),
        "env" => ("-u --unset", 0, true),
        "exec" => ("-a", 0, true),
        "nice" => ("-n --adjustment", 0, true),
        "stdbuf" => ("-i -o -e --input --output --error", 0, true),
        "time" => ("-f --format", 0, true),
        "timeout" => ("-k -s --kill-after --signal", 1, true),
        "xargs" => {
            ("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0, true)
        }
        "busybox" | "coproc" | "setsid" | "unbuffer" => ("", 0, false),
        "chroot" | "chrt" | "taskset" => ("", 1, false),
        "doas" | "sudo" => ("-C -D -g -h -p -R -r -T -t -U -u --chdir --group --user", 0, false),
        "flock" => ("-E -w --timeout --wait", 1, false),
        "ionice" => ("-c -n --class --classdata", 0, false),
        "strace" | "ltrace" => ("-e -o -p -s -u", 0, false),
        "watch" => ("-n --interval", 0, false),
        _ => return None,
    };
    Some(Wrapper { valued, operands, transparent })
}

impl Wrapper {
    fn takes_next(&self, option: &str) -> bool {
        let mut valued = self.valued.split(' ');
        if option.starts_with("--") {
            return option.len() > 2 && valued.any(|name| name.starts_with(option));
        }
        let takes_value = |c: char| valued.clone().any(|name| name.len() == 2 && name.ends_with(c));
        option.find(takes_value) == Some(option.len() - 1)
    }

    /// Splits the arguments into the wrapper's own and the command.
    fn split<'a>(&self, args: &'a [Word]) -> (&'a [Word], &'a [Word]) {
        let mut at = 0;
        while let Some(option) = args.get(at).filter(|arg| arg.text.starts_with('-')) {
            at += 1 + usize::from(self.takes_next(&option.text));
        }
        args.split_at((at + self.operands).min(args.len()))
    }
}

fn assigned_name(word: &Word) -> Option<&str> {
    let name = word.text.split_once('=')?.0.trim_end_matches('+');
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(name)
}

fn is_harmless_assignment(word: &Word, exported: bool) -> bool {
    assigned_name(word).is_some_and(|name| {
        let is_local = !exported && !name.contains(char::is_uppercase) && !name.ends_with("proxy");
        is_local || HARMLESS_VARIABLES.split(' ').any(|harmless| harmless == name)
    })
}

impl Script {
    pub(super) fn add_command(&mut self, words: &[Word], nesting: Nesting) {
        let Some((name, args)) = words.split_first() else { return };
        if nesting.depth > MAX_DEPTH {
            return self.mark_unclear("it is nested too deeply");
        }
        self.watch_folder_variables(words);
        let assignments = words.iter().take_while(|word| assigned_name(word).is_some()).count();
        if assignments > 0 {
            let (set, command) = words.split_at(assignments);
            let harmless = set.iter().all(|word| is_harmless_assignment(word, !command.is_empty()));
            let inner = self.add_outer(words, harmless, nesting);
            return self.add_command(command, inner);
        }
        let program = name.program();
        let computed = name.unknown_from.is_some_and(|at| {
            // In `$HOME/bin/tool` the program's own name is plain.
            !name.text[at..].contains('/') || program.contains(['$', '`', ')', '}'])
        });
        // After `time` or `coproc`, the grammar takes a compound command for plain words.
        if matches!(program, "{" | "do" | "then") {
            self.mark_unclear("its syntax could not be followed");
        }
        if computed || (name.has_glob && program != "[") {
            self.mark_unclear(COMPUTED);
        }
        if program != name.text {
            self.parts.push(Part::new(&[&[Word::literal(program)], args].concat(), false));
        }
        if let Some(wrapper) = wrapper(program) {
            self.add_wrapped(words, &wrapper, nesting);
        } else if SHELLS.contains(&program) || program == "su" {
            self.add_shell(words, nesting);
        } else {
            self.add_plain(words, nesting);
        }
    }

    /// Records a command that runs another. Exactly one of the two needs an allow rule.
    fn add_outer(&mut self, words: &[Word], transparent: bool, nesting: Nesting) -> Nesting {
        let transparent =
            transparent && (assigned_name(&words[0]).is_some() || !words[0].text.contains('/'));
        self.parts.push(Part::new(words, nesting.needs_allow && !transparent));
        Nesting { depth: nesting.depth + 1, needs_allow: nesting.needs_allow && transparent }
    }

    fn add_wrapped(&mut self, words: &[Word], wrapper: &Wrapper, nesting: Nesting) {
        let program = words[0].program();
        let (own, command) = wrapper.split(&words[1..]);
        let has = |letters: &str| {
            let mut options = own.iter().filter(|word| word.text.starts_with('-'));
            options.any(|option| option.text.contains(|c| letters.contains(c)))
        };
        if command.is_empty() || (program == "command" && has("vV")) {
            return self.parts.push(Part::new(words, nesting.needs_allow));
        }
        let splits_or_moves = has("SC") || own.iter().any(|word| word.text.starts_with("--"));
        if (program == "env" && splits_or_moves) || (program == "time" && has("o")) {
            self.mark_unclear("its wrapper has an option that could not be followed");
        }
        let inner = self.add_outer(words, wrapper.transparent, nesting);
        match program {
            "xargs" => self.add_command(&[command, &[Word::unknown()]].concat(), inner),
            "watch" => self.add_text(command, inner),
            "flock" if command[0].text == "-c" => self.add_text(&command[1..], inner),
            _ => self.add_command(command, inner),
        }
    }

    fn add_shell(&mut self, words: &[Word], nesting: Nesting) {
        let options =
            Wrapper { valued: "-o -O --rcfile --init-file", operands: 0, transparent: true };
        let skip = usize::from(words[0].program() == "su" && words.len() > 3);
        let (own, operands) = options.split(&words[1 + skip..]);
        let has = |letter| own.iter().any(|w| is_short_option(w) && w.text.contains(letter));
        match operands.first() {
            Some(text) if has('c') => {
                let plain = own.iter().all(is_short_option) && words[0].program() != "su";
                let inner = self.add_outer(words, plain, nesting);
                self.add_text(std::slice::from_ref(text), inner);
            }
            file => {
                let is_file = file.is_some_and(is_script_file) && !has('s');
                if !is_file && !own.iter().any(|word| word.text == "--version") {
                    self.mark_unclear("it feeds commands to a shell");
                }
                self.parts.push(Part::new(words, nesting.needs_allow));
            }
        }
    }

    /// Adds words that a shell will parse again as a script.
    fn add_text(&mut self, words: &[Word], nesting: Nesting) {
        if !words.iter().all(Word::is_known) {
            self.mark_unclear(COMPUTED);
        }
        let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        self.add_source(&texts.join(" "), nesting);
    }

    fn add_plain(&mut self, words: &[Word], nesting: Nesting) {
        let (name, args) = (&words[0], &words[1..]);
        let harmless = match name.text.as_str() {
            "cd" | "pushd" | "popd" | "pwd" | "true" | "false" | ":" | "eval" => true,
            "export" => !args.is_empty() && args.iter().all(|a| is_harmless_assignment(a, true)),
            _ => false,
        };
        self.parts.push(Part::new(words, nesting.needs_allow && !harmless));
        self.add_operands(name.program(), args);
        let inner = Nesting { depth: nesting.depth + 1, ..nesting };
        match name.program() {
            "eval" => self.add_text(args, inner),
            "trap" if args.len() > 1 => self.add_text(&args[..1], inner),
            "alias" | "hash" if !args.is_empty() => self.mark_unclear("it renames commands"),
            "source" | "." if !args.first().is_some_and(is_script_file) => {
                self.mark_unclear(COMPUTED)
            }
            "find" => {
                let starts = |w: &Word| matches!(&*w.text, "-exec" | "-execdir" | "-ok" | "-okdir");
                for action in args.split(starts).skip(1) {
                    let command = action.iter().take_while(|w| !matches!(&*w.text, ";" | "+"));
                    let found = |w: &Word| if w.text == "{}" { Word::unknown() } else { w.clone() };
                    self.add_command(&command.map(found).collect::<Vec<_>>(), inner);
                }
            }
            "git" => {
                let command = git::without_global_options(args);
                if command.len() < args.len() {
                    self.parts.push(Part::new(&[&[Word::literal("git")], command].concat(), false));
                }
            }
            _ => {}
        }
    }
}

fn is_short_option(word: &Word) -> bool {
    word.text.starts_with('-') && !word.text.starts_with("--")
}

fn is_script_file(word: &Word) -> bool {
    !word.text.starts_with(['<', '+']) && !word.text.starts_with("/dev/")
}

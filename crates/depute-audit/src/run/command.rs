//! What a command is for, as far as its words tell.

use depute_log::RunKind;

use crate::vocabulary::{Words, ascii_words, pattern};

/// These programs change nothing, and the results that they print may come from anywhere.
const VIEWERS: Words = Words(
    "cat head tail less nl sed awk cut tr sort uniq wc tee jq yq diff cmp ls tree find fd stat file du echo printf cd pwd \
     which command type test [ true false : sleep date set export source . read column xxd basename dirname realpath",
);
const SEARCHERS: Words = Words("grep egrep rg ag ack ast-grep sg");
/// The arguments of these programs are never tasks, whatever they are called.
const NO_LAUNCHERS: Words =
    Words("rm cp mv mkdir rmdir touch ln chmod gh curl kill pkill pgrep ps tmux");
const GIT_VIEWS: Words = Words(
    "status diff show log blame grep ls-files ls-tree rev-parse rev-list merge-base describe cat-file fetch show-ref check-ignore",
);
/// Subcommands with which any program only shows something.
const LOOKING: Words = Words("view list ls show status diff search info checks logs");
const PREFIXES: Words = Words("env time timeout nice sudo exec xargs nohup stdbuf");
/// These programs start one of a project's tasks, or a script.
const LAUNCHERS: Words = Words(
    "python node ruby perl php bash sh zsh tsx deno bun npm pnpm yarn npx bunx uv uvx poetry make just mise task cargo go",
);
const VALUED_OPTIONS: Words = Words(
    "-C -c -w -p -j -n -o -W --filter --prefix --cwd --dir --directory --project --workspace --with --config --reporter \
     --manifest-path --tb --timeout -timeout -tags -count --maxfail --color --features --group --extra --python",
);
/// Each of these options limits cargo to some of its tests.
const TARGETS: Words = Words("--lib --bins --doc");
const LISTING_OPTIONS: Words = Words("--collect-only --co --list --listTests --dry-run");
/// The word after one of these is a package, even if it is called `pytest`.
const INSTALLING: Words = Words("install add remove uninstall init");

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Views,
    Searches,
    /// A git command that changes the repository.
    Git,
    Formats,
    Runs(RunKind),
    /// A script or a task whose name does not tell its role, though its output may.
    Script,
    /// The command may have an effect that no file shows.
    Acts,
}

pub(crate) struct Command<'a> {
    pub text: &'a str,
    pub role: Role,
    /// The word that decides the role: a program, a task or git's subcommand.
    pub name: &'a str,
    arguments: Vec<&'a str>,
}

impl<'a> Command<'a> {
    pub fn parse(text: &'a str) -> Self {
        let is_prefix = |word: &&str| {
            PREFIXES.has(word)
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let words: Vec<_> = text.split_whitespace().skip_while(is_prefix).collect();
        let (role, at) = role_of(&words);
        let name = words.get(at).copied().unwrap_or_default();
        Self { text, role, name, arguments: words.get(at + 1..).unwrap_or_default().to_vec() }
    }

    /// Represents a call to an external tool as a command.
    pub fn acting(tool: &'a str) -> Self {
        Self { text: tool, role: Role::Acts, name: tool, arguments: Vec::new() }
    }

    /// Whether the command only adds, commits or pushes existing changes.
    pub fn is_bookkeeping(&self) -> bool {
        self.role == Role::Git && matches!(self.name, "add" | "commit" | "push")
    }

    /// Whether the command may change something that the record of files does not show.
    pub fn acts(&self) -> bool {
        matches!(self.role, Role::Acts | Role::Git | Role::Script) && !self.is_bookkeeping()
    }

    /// What the command does with git's stash, such as `push` or `pop`.
    pub fn stash_action(&self) -> Option<&'a str> {
        let action = self.arguments.first().filter(|word| !word.starts_with('-'));
        (self.role == Role::Git && self.name == "stash").then(|| action.map_or("push", |it| it))
    }

    /// Whether the command picks tests by their names.
    pub fn is_filtered(&self) -> bool {
        let filter =
            pattern!(r"^(-k|-t|-g|-run|--run=|--grep|--test-?[nN]ame|--filter|-Dtest|--tests)|::");
        self.arguments.iter().any(|word| {
            filter.is_match(word)
                && *word != "-tags"
                && !word.starts_with("-tags=")
                && !word.starts_with("-timeout")
        })
    }

    /// The pattern by which the command picks tests, if it is one word.
    fn filter(&self) -> Option<&'a str> {
        let at = self.arguments.iter().position(|word| Words("-k -run --grep").has(word))?;
        let is_whole = self.arguments.get(at + 2).is_none_or(|next| next.starts_with(['-', '.']));
        self.arguments.get(at + 1).copied().filter(|_| is_whole)
    }

    pub fn is_whole(&self) -> bool {
        !self.is_filtered() && self.selection().next().is_none()
    }

    /// The files, folders and names that the command is limited to.
    fn selection(&self) -> impl Iterator<Item = &'a str> {
        let chosen = operands(&self.arguments).map(|at| self.arguments[at]);
        let chosen = chosen.chain(self.arguments.iter().copied().filter(|word| TARGETS.has(word)));
        let chosen = chosen.map(|word| word.trim_start_matches("./").trim_end_matches(['.', '/']));
        chosen.filter(|word| {
            !word.is_empty() && !Words("run check discover test tests src").has(word)
        })
    }

    /// Whether this command runs all that `earlier` ran.
    pub fn covers(&self, earlier: &Self) -> bool {
        let part = |name: &'a str| {
            name.split_once(':').map(|(_, part)| part).filter(|part| !Words("ci all").has(part))
        };
        let has_task = self.name == earlier.name
            || self.name.ends_with(":ci")
            || self.name.ends_with(":all")
            || part(self.name).is_none()
                && earlier.name.split_once(':').is_none_or(|(_, part)| part == "unit");
        let is_within = |chosen: &str| self.selection().any(|wider| chosen.starts_with(wider));
        let has_tests = if self.is_filtered() {
            earlier.is_filtered() && earlier.selection().all(is_within)
        } else {
            self.selection().next().is_none() || earlier.selection().take(1).any(is_within)
        };
        // The same filter picks the same tests, whatever starts them and from whichever folder.
        has_task && has_tests || self.filter().is_some() && self.filter() == earlier.filter()
    }
}

/// The role, and the index of the word that gives it.
fn role_of(words: &[&str]) -> (Role, usize) {
    let program = words.first().map_or("", |word| file_name(word));
    let has = |wanted: &str| words.contains(&wanted);
    let mut operands = operands(words);
    if program == "git" {
        let at = operands.nth(1).unwrap_or(0);
        let role = match words[at] {
            "grep" => Role::Searches,
            view if GIT_VIEWS.has(view) => Role::Views,
            _ => Role::Git,
        };
        return (role, at);
    }
    if SEARCHERS.has(program) {
        return (Role::Searches, 0);
    }
    if VIEWERS.has(words.first().unwrap_or(&":")) {
        let writes = words.iter().any(|word| word.starts_with("-i") || *word == "-delete");
        return (if writes { Role::Acts } else { Role::Views }, 0);
    }
    let only_fetches = words.starts_with(&["gh", "api"])
        && !Words("-X --method -f -F").has_any(words.iter().copied());
    if only_fetches || has("--version") || has("--help") {
        return (Role::Views, 0);
    }
    if NO_LAUNCHERS.has(program) || words.starts_with(&["npm", "ci"]) {
        let looks = program == "gh" && LOOKING.has_any(words.iter().copied().take(3));
        return (if looks { Role::Views } else { Role::Acts }, 0);
    }
    if LISTING_OPTIONS.has_any(words.iter().copied()) {
        return (Role::Views, 0);
    }
    let is_launcher =
        LAUNCHERS.has(program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    if is_launcher
        && (has("--test")
            || (has("-c") || has("-e")) && words.iter().any(|word| word.contains("assert")))
    {
        return (Role::Runs(RunKind::Test), 0);
    }
    for at in
        operands.take_while(|at| !Words("-c -e").has_any(words[..*at].iter().copied())).take(5)
    {
        let is_script = file_name(words[at]).contains('.')
            && !Words("manage.py setup.py").has(file_name(words[at]));
        let names_launcher = at == 0 && is_launcher;
        match role_of_name(words[at]).filter(|_| !names_launcher) {
            Some(Role::Runs(RunKind::Check)) if program == "cargo" => {
                return (Role::Runs(RunKind::Build), at);
            }
            Some(Role::Runs(RunKind::Test)) if has("--no-run") || program == "go" && has("-c") => {
                return (Role::Runs(RunKind::Build), at);
            }
            Some(Role::Runs(RunKind::Lint)) if has("format") => return (Role::Formats, at),
            Some(Role::Runs(RunKind::Build)) if has("--noEmit") => {
                return (Role::Runs(RunKind::Types), at);
            }
            Some(role) => return (role, at),
            None if LOOKING.has(words[at]) => return (Role::Views, at),
            None if INSTALLING.has(words[at]) => return (Role::Acts, at),
            None if is_script && !names_launcher => break,
            None => {}
        }
    }
    (if is_launcher || words[0].contains('/') { Role::Script } else { Role::Acts }, 0)
}

/// Returns the role that the name of a program, a task or a script suggests.
pub(crate) fn role_of_name(name: &str) -> Option<Role> {
    let kinds = [
        (
            Role::Runs(RunKind::Test),
            "test tests spec e2e pytest unittest doctest tox nox jest vitest mocha ava rspec phpunit pest ctest bats prove nextest gotestsum",
        ),
        (
            Role::Runs(RunKind::Lint),
            "lint clippy vet biome ruff flake8 rubocop shellcheck staticcheck phpstan detekt credo checkstyle",
        ),
        (Role::Runs(RunKind::Types), "typecheck type types mypy pyright"),
        (Role::Runs(RunKind::Build), "build compile assemble tsc tsgo"),
        (Role::Formats, "fmt format rustfmt gofmt goimports black isort prettier fix"),
    ];
    // Only a script's nearest folder says something about its role.
    let tail = name.rmatch_indices('/').nth(1).map_or(name, |(at, _)| &name[at..]);
    let role = |word: &str| {
        let word = if word.contains("lint") { "lint" } else { word };
        kinds.iter().find(|(_, words)| Words(words).has(word)).map(|(role, _)| *role)
    };
    // Gradle's tasks are in camel case.
    let parts = pattern!("[A-Z]?[a-z0-9]+").find_iter(file_name(name));
    let named = parts.map(|part| part.as_str().to_lowercase()).find_map(|part| role(&part));
    let is_general_check = Words("check checks verify validate ci gate precommit pre smoke")
        .has_any(ascii_words(tail));
    let is_among_tests = tail.contains('.') && Words("test tests").has_any(ascii_words(tail));
    named
        .or(is_among_tests.then_some(Role::Runs(RunKind::Test)))
        .or(is_general_check.then_some(Role::Runs(RunKind::Check)))
}

/// The indices of the words that are neither options nor their values.
fn operands(words: &[&str]) -> impl Iterator<Item = usize> {
    (0..words.len()).filter(|&at| {
        let is_value = at > 0 && VALUED_OPTIONS.has(words[at - 1]);
        !is_value && !words[at].starts_with(['-', '+']) && !words[at].contains('=')
    })
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

//! Finds the names of files in prose.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use crate::markdown::code_spans;
use crate::vocabulary::Words;

const EXTENSIONS: Words = Words(
    "py rs js ts go md json tsx jsx java c h cpp cc cxx hpp hh cs rb php swift kt kts scala sh bash zsh fish ps1 bat \
     toml yaml yml txt ini cfg conf xml html htm css scss sass less sql csv tsv vue svelte astro mjs cjs mts cts pyi pyx \
     ipynb lua pl pm r jl ex exs erl hs ml mli clj dart zig nim m mm proto graphql gql tf tfvars hcl nix cmake mk gradle \
     groovy properties lock mod sum rst adoc tex mdx jsonl jsonc log env example prisma sol cu asm vim el erb j2 jinja \
     tmpl csproj sln service svg patch diff",
);
const BARE_NAMES: Words = Words(
    "Dockerfile Containerfile Makefile makefile GNUmakefile Justfile justfile Gemfile Rakefile Procfile Jenkinsfile \
     Vagrantfile Pipfile Caddyfile CODEOWNERS LICENSE .gitignore .dockerignore .gitattributes .editorconfig .npmrc \
     .eslintrc .prettierrc .babelrc .bashrc .zshrc .nvmrc .flake8",
);
/// Products and expressions that look like files.
const LOOKALIKES: Words = Words(
    "Node.js node.js Next.js Nuxt.js Vue.js React.js Express.js Nest.js Three.js D3.js Chart.js llama.cpp console.log \
     process.env Math.log math.log res.json response.json request.json docs.rs",
);
const HOST_ENDINGS: Words = Words("com org net io dev cn ai co app edu gov local internal");
/// Chinese has no spaces, so these little words are what tells where a name starts.
const PARTICLES: &str = "在见于了是到和及把将的至为与从自对即给";

/// Returns the ranges of the file names, in order. Nothing within a URL counts.
pub(crate) fn paths(sentence: &str) -> Vec<Range<usize>> {
    let spans = code_spans(sentence);
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(start) = next_run(sentence, at) {
        at = start + run_length(&sentence[start..]);
        if let Some(address) = sentence[at..].strip_prefix("://") {
            let is_local = &sentence[start..at] == "file";
            let is_end =
                |c: char| is_local || !c.is_ascii_graphic() || matches!(c, ')' | '`' | '>' | '|');
            at = sentence.len() - address.len() + address.find(is_end).unwrap_or(address.len());
            continue;
        }
        let run = sentence[start..at].trim_end_matches(['.', '-']);
        let span = spans.iter().find(|span| span.contains(&start));
        let name = if span.is_some() { run } else { without_chinese_lead(run) };
        let end = start + run.len();
        let is_call = sentence[end..]
            .strip_prefix('(')
            .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit() || c == 'l'));
        let is_pattern = sentence[..start].ends_with('*') && name.starts_with(['.', '_', '/']);
        if is_file_name(name) && !is_call && !is_pattern {
            // In `my docs/read me.md`, a space is part of the name; in `cat a.md` it is not.
            let lead = span.map_or("", |span| &sentence[span.start..start]);
            let is_spaced = lead
                .split(' ')
                .next()
                .is_some_and(|word| word.contains('/') && !word.contains('.'))
                && lead.chars().all(|c| c == ' ' || is_path_char(c))
                && found.last().is_none_or(|last: &Range<usize>| last.end <= start - lead.len());
            found.push(if is_spaced { start - lead.len() } else { end - name.len() }..end);
        }
    }
    found
}

/// The file's name, without a leading `./` and the percent escapes of a link.
pub(crate) fn plain(written: &str) -> String {
    percent_decode_str(written.strip_prefix("./").unwrap_or(written)).decode_utf8_lossy().into()
}

fn next_run(text: &str, from: usize) -> Option<usize> {
    let mut chars = text[from..].char_indices().map(|(offset, c)| (from + offset, c));
    chars.find(|&(at, c)| is_path_char(c) || starts_with_escape(&text[at..])).map(|(at, _)| at)
}

fn starts_with_escape(text: &str) -> bool {
    matches!(text.as_bytes(), [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit())
}

fn is_path_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/' | '@' | '+' | '~' | '$')
}

fn run_length(text: &str) -> usize {
    let (mut previous, mut open) = (' ', 0);
    for (at, c) in text.char_indices() {
        match c {
            // Web frameworks have folders such as `[id]` and `(auth)`.
            '[' | '(' if matches!(previous, '/' | '[') => open += 1,
            ']' | ')' if open > 0 => open -= 1,
            '%' if starts_with_escape(&text[at..]) => {}
            _ if !is_path_char(c) => return at,
            _ if !c.is_ascii()
                && previous.is_ascii_alphanumeric()
                && is_file_name(without_chinese_lead(&text[..at])) =>
            {
                return at;
            }
            _ => {}
        }
        previous = c;
    }
    text.len()
}

fn without_chinese_lead(run: &str) -> &str {
    let first_slash = run.find('/').unwrap_or(run.len());
    let cuts = run.char_indices().rev().filter(|(_, c)| *c >= '\u{3400}').filter_map(|(at, c)| {
        let rest = &run[at + c.len_utf8()..];
        let (is_particle, before_ascii) =
            (PARTICLES.contains(c), rest.starts_with(|c: char| c.is_ascii_alphabetic()));
        let is_cut = if at < first_slash {
            is_particle || before_ascii
        } else {
            is_particle && before_ascii
        };
        is_cut.then_some(rest)
    });
    { cuts }.next().unwrap_or(run)
}

fn is_file_name(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let top = folders.split('/').next().unwrap_or_default();
    let is_host = top.rsplit_once('.').is_some_and(|(_, ending)| HOST_ENDINGS.has(ending));
    if is_host || path.starts_with("path/to/") || name.is_empty() {
        return false;
    }
    match name.rsplit_once('.') {
        Some(("", "env")) => true,
        Some(("", _)) => BARE_NAMES.has(name),
        Some((stem, extension)) if folders.is_empty() => {
            let is_member =
                stem.starts_with("self") && stem.len() == 4 || stem == "this" || stem.contains('@');
            (EXTENSIONS.has(extension) || BARE_NAMES.has(stem))
                && !is_member
                && !LOOKALIKES.has(name)
        }
        Some((_, extension)) => {
            extension.starts_with(|c: char| c.is_ascii_lowercase())
                && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && !HOST_ENDINGS.has(extension)
                && !LOOKALIKES.has(name)
        }
        None => BARE_NAMES.has(name) || matches!(top, "bin" | "scripts" | "script"),
    }
}

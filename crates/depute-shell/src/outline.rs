//! Finds the simple commands of a script, and how each affects the script's exit code.

use tree_sitter::{Node, Parser, Tree};

const MAX_SCRIPT_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 64;
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];

/// The commands of a script. A script of over 256 KiB gives an empty outline.
#[derive(Default)]
pub struct Outline {
    /// The commands, in the order of the text.
    pub commands: Vec<SimpleCommand>,
    /// The exit codes of commands before this index may be overwritten before bash next writes a mark.
    pub marked_from: usize,
    /// Whether an appended line might join the last command, as after a here-document or a backslash.
    is_open_ended: bool,
}

pub struct SimpleCommand {
    /// The command as written, without its redirections.
    pub text: String,
    /// The program and its arguments, without quotation marks.
    pub words: Vec<String>,
    pub position: Position,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    /// Whether the script's own shell starts and awaits the command, unlike in a subshell or a function.
    pub is_direct: bool,
    /// Whether an exit code of 0 from the script means that this command exited with 0.
    pub must_succeed: bool,
    /// Whether the script's exit code is always this command's.
    pub sets_exit_code: bool,
    /// How many commands come before this one in its pipeline, and how many after.
    pub pipe: (usize, usize),
}

/// A command of any kind, and the operator after it.
type Element<'a> = (Node<'a>, &'a str);

impl Outline {
    pub fn of(script: &str) -> Self {
        let mut outline = Self::default();
        let whole =
            Position { is_direct: true, must_succeed: true, sets_exit_code: true, pipe: (0, 0) };
        outline.add_script(script, whole, 0);
        outline.is_open_ended |= script.ends_with('\\');
        outline
    }

    /// Whether a final mark is both needed to learn the last exit codes and safe to append to the script.
    pub fn needs_final_mark(&self) -> bool {
        let is_plain =
            |last: &SimpleCommand| last.position.sets_exit_code && last.position.pipe.0 == 0;
        !self.commands.last().is_none_or(is_plain) && !self.is_open_ended
    }

    fn add_script(&mut self, source: &str, at: Position, depth: usize) {
        let tree = parse(source);
        let Some(root) = tree.as_ref().map(|tree| tree.root_node()) else { return };
        // After a syntax error the commands are still worth knowing, but their positions cannot be trusted.
        self.is_open_ended |= root.has_error();
        self.add(root, source, if root.has_error() { Position::default() } else { at }, depth);
    }

    fn add(&mut self, node: Node<'_>, source: &str, at: Position, depth: usize) {
        let is_piped = at.pipe != (0, 0);
        let inner = match node.kind() {
            _ if depth > MAX_DEPTH => return,
            "program" => at,
            "compound_statement" if !is_piped => at,
            "subshell" | "compound_statement" => {
                self.marked_from = self.commands.len();
                Position { is_direct: false, ..at }
            }
            "if_statement" | "elif_clause" | "else_clause" | "for_statement"
            | "while_statement" | "do_group" => {
                Position { is_direct: at.is_direct && !is_piped, ..Position::default() }
            }
            _ => Position::default(),
        };
        self.is_open_ended |= node.kind() == "heredoc_end" && node.end_byte() == source.len();
        let (elements, redirections) = flatten(node);
        self.add_list(&elements, source, inner, depth + 1);
        if node.kind() == "command" {
            self.add_command(node, source, at, depth + 1);
        }
        for redirection in redirections {
            self.add(redirection, source, Position::default(), depth + 1);
        }
    }

    fn add_list(&mut self, elements: &[Element<'_>], source: &str, at: Position, depth: usize) {
        let pipelines: Vec<_> = elements
            .split_inclusive(|(_, operator)| !operator.starts_with('|') || *operator == "||")
            .collect();
        let operator = |pipeline: &[Element<'_>], wanted| {
            pipeline.last().is_some_and(|(_, operator)| *operator == wanted)
        };
        let earlier = pipelines.split_last().map_or(&[][..], |(_, earlier)| earlier);
        let chain_start = earlier.iter().rposition(|p| !operator(p, "&&")).map_or(0, |at| at + 1);
        let only_moves = earlier[chain_start..]
            .iter()
            .flat_map(|pipeline| *pipeline)
            .all(|(node, _)| text(*node, source).starts_with("cd "));
        for (index, pipeline) in pipelines.iter().enumerate() {
            let is_optional = index > 0 && operator(pipelines[index - 1], "||");
            let is_negated = pipeline.first().is_some_and(|(node, _)| {
                node.prev_sibling().is_some_and(|before| before.kind() == "!")
            });
            let is_waited_for = !operator(pipeline, "&");
            let counts = index >= chain_start && !is_optional && !is_negated && is_waited_for;
            for (before, (node, _)) in pipeline.iter().enumerate() {
                let after = pipeline.len() - before - 1;
                let counts = counts && after == 0;
                let position = Position {
                    is_direct: at.is_direct && is_waited_for,
                    must_succeed: at.must_succeed && counts,
                    sets_exit_code: at.sets_exit_code
                        && counts
                        && only_moves
                        && index == earlier.len(),
                    pipe: (before, after),
                };
                self.add(*node, source, position, depth);
            }
        }
    }

    fn add_command(&mut self, node: Node<'_>, source: &str, position: Position, depth: usize) {
        let mut parts: Vec<_> = node.named_children(&mut node.walk()).collect();
        parts.retain(|part| !part.kind().ends_with("_redirect"));
        // The grammar takes bash's keyword `time` for a program.
        let timing = parts.iter().take_while(|part| matches!(text(**part, source), "time" | "-p"));
        let parts = &parts[timing.count()..];
        let words: Vec<String> = (parts.iter().map(|part| text(*part, source)))
            .skip_while(|word| is_assignment(word))
            .map(|word| word.trim_matches(['"', '\'']).to_owned())
            .collect();
        let count = self.commands.len();
        if let [shell, option, script] = words.as_slice()
            && SHELLS.contains(&shell.as_str())
            && option.starts_with('-')
            && option.ends_with('c')
        {
            self.add_script(script, Position { is_direct: false, ..position }, depth);
        }
        if self.commands.len() == count && words.first().is_some_and(|program| !program.is_empty())
        {
            let text = parts.iter().map(|part| text(*part, source)).collect::<Vec<_>>().join(" ");
            self.commands.push(SimpleCommand { text, words, position });
        }
    }
}

/// The commands in `node` as one flat list, and their redirections. The grammar takes `a && b 2>&1 | c` for
/// `(a && b) | c`, so its nesting cannot be used.
fn flatten(node: Node<'_>) -> (Vec<Element<'_>>, Vec<Node<'_>>) {
    let children = |node: Node<'_>| 0..node.child_count();
    let (mut elements, mut redirections) = (Vec::<Element<'_>>::new(), Vec::new());
    let mut pending: Vec<_> = children(node).rev().filter_map(|at| node.child(at)).collect();
    while let Some(next) = pending.pop() {
        match next.kind() {
            "list" | "pipeline" | "redirected_statement" | "negated_command" => {
                pending.extend(children(next).rev().filter_map(|at| next.child(at)));
            }
            operator @ ("|" | "|&" | "&&" | "||" | "&") => {
                elements.last_mut().into_iter().for_each(|last| last.1 = operator);
            }
            kind if kind.ends_with("_redirect") => redirections.push(next),
            kind if next.is_named() && kind != "comment" => elements.push((next, ";")),
            _ => {}
        }
    }
    (elements, redirections)
}

fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// Whether the script has an `&` that may leave a program running when the script has ended.
pub fn may_leave_running(script: &str) -> bool {
    let has_operator = |tree: Tree| {
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            if node.kind() == "&" {
                return true;
            }
            pending.extend(node.children(&mut node.walk()));
        }
        false
    };
    script.replace("&&", "").replace(">&", "").contains('&')
        && parse(script).is_none_or(has_operator)
}

fn parse(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    let is_ready = source.len() <= MAX_SCRIPT_BYTES
        && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
    is_ready.then(|| parser.parse(source, None)).flatten()
}

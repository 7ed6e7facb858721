//! Walks the syntax tree, and notes where the grammar may read the script differently from bash.

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

use super::word::text_of;
use super::{Nesting, Script, Word};

const MAX_SCRIPT_BYTES: usize = 256 * 1024;
const MAX_SUBSTITUTION_DEPTH: u8 = 32;
const UNPARSED: &str = "its syntax could not be followed";

impl Script {
    pub(super) fn add_source(&mut self, source: &str, nesting: Nesting) {
        if source.len() > MAX_SCRIPT_BYTES {
            return self.mark_unclear("it is longer than 256 KiB");
        }
        let mut parser = Parser::new();
        let ready = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok();
        let Some(tree) = ready.and_then(|()| parser.parse(source, None)) else {
            return self.mark_unclear(UNPARSED);
        };
        if tree.root_node().has_error() || source.contains(['\r', '\x0b', '\x0c', '\0']) {
            self.mark_unclear(UNPARSED);
        }
        Walk { script: self, source, nesting, late_words: HashMap::new() }.run(tree.root_node());
    }
}

struct Walk<'a> {
    script: &'a mut Script,
    source: &'a str,
    nesting: Nesting,
    /// The arguments that follow a redirection, by their command's id. The grammar puts them under the redirection.
    late_words: HashMap<usize, Vec<Node<'a>>>,
}

impl<'a> Walk<'a> {
    fn run(mut self, root: Node<'a>) {
        let mut pending = vec![(root, "", 0)];
        while let Some((node, parent, depth)) = pending.pop() {
            let depth = depth + u8::from(node.kind().ends_with("_substitution"));
            if depth > MAX_SUBSTITUTION_DEPTH {
                self.script.mark_unclear("it is nested too deeply");
                continue;
            }
            self.visit(node, parent);
            let first = pending.len();
            pending.extend(node.named_children(&mut node.walk()).map(|n| (n, node.kind(), depth)));
            pending[first..].reverse();
        }
    }

    fn visit(&mut self, node: Node<'a>, parent: &str) {
        let text = text_of(node, self.source);
        let misread = match node.kind() {
            "command" | "declaration_command" | "unset_command" => return self.command(node),
            "variable_assignment" if !parent.ends_with("command") => {
                let words = self.words(&[node]);
                return self.script.add_command(&words, self.nesting);
            }
            "for_statement" => {
                let name = field(node, "variable").pop().map_or("", |n| text_of(n, self.source));
                return self
                    .script
                    .add_command(&[Word::literal(&format!("{name}="))], self.nesting);
            }
            "redirected_statement" => return self.keep_late_words(node),
            "file_redirect" => return self.redirection(node),
            "heredoc_redirect" => self.heredoc_hides_command(node),
            "word" | "string_content" | "regex" | "extglob_pattern" => hides_command(text),
            // Bash evaluates array subscripts even in quoted text.
            "raw_string" => text.contains("[$(") || text.contains("[`"),
            "expansion" => text.ends_with("@P}"),
            "command_substitution" => text.starts_with('`') && text.contains("\\`"),
            "test_command" => !text.starts_with("[[") && has_redirection_operator(node),
            "comment" => {
                let before = self.source.get(..node.start_byte()).unwrap_or_default();
                let starts_word = before.is_empty() || before.ends_with([' ', '\t', '\n', ';']);
                !starts_word || ["\\ ", "\\\t", "\\\n"].iter().any(|end| before.ends_with(end))
            }
            _ => false,
        };
        if misread {
            self.script.mark_unclear(UNPARSED);
        }
    }

    fn command(&mut self, node: Node<'a>) {
        let mut nodes = Vec::new();
        for child in node.children(&mut node.walk()) {
            match child.kind() {
                "file_redirect" | "herestring_redirect" => nodes.extend(words_after(child)),
                "subshell" | "comment" => {}
                _ => nodes.push(child),
            }
        }
        nodes.extend(self.late_words.remove(&node.id()).unwrap_or_default());
        let words = self.words(&nodes);
        self.script.add_command(&words, self.nesting);
    }

    fn words(&mut self, nodes: &[Node<'a>]) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        let mut end = None;
        for node in nodes {
            let gap = end.and_then(|end| self.source.get(end..node.start_byte()));
            let gap = gap.map(|gap| gap.replace("\\\n", ""));
            if gap.as_ref().is_some_and(|gap| gap.contains('\n'))
                || text_of(*node, self.source).starts_with('\n')
            {
                self.script.mark_unclear(UNPARSED);
            }
            // The grammar splits a word at an escaped line break; bash does not.
            let mut word = words.pop_if(|_| gap.as_deref() == Some("")).unwrap_or_default();
            word.append(*node, self.source);
            words.push(word);
            end = Some(node.end_byte());
        }
        words
    }

    fn keep_late_words(&mut self, statement: Node<'a>) {
        let late: Vec<_> = field(statement, "redirect").into_iter().flat_map(words_after).collect();
        if late.is_empty() {
            return;
        }
        let mut last = statement.child_by_field_name("body");
        while let Some(node) =
            last.filter(|node| matches!(node.kind(), "list" | "pipeline" | "negated_command"))
        {
            last = node.named_children(&mut node.walk()).last();
        }
        match last.filter(|node| node.kind() == "command") {
            Some(command) => self.late_words.entry(command.id()).or_default().extend(late),
            None => self.script.mark_unclear(UNPARSED),
        }
    }

    fn redirection(&mut self, node: Node<'a>) {
        let operator = node.children(&mut node.walk()).find(|child| !child.is_named());
        let operator = operator.map_or(">", |operator| operator.kind());
        let targets = field(node, "destination");
        if operator.ends_with('-') || targets.first().is_some_and(is_process) {
            return;
        }
        let Some(target) = self.words(&targets).into_iter().next() else { return };
        let is_descriptor = operator.ends_with('&') && target.text.parse::<u32>().is_ok();
        let is_stream = matches!(
            target.text.strip_prefix("/dev/"),
            Some("null" | "stdin" | "stdout" | "stderr" | "fd/1" | "fd/2")
        );
        match operator.contains('>') {
            _ if is_descriptor || is_stream => {}
            true => self.script.redirections.push(target),
            false => self.script.read.push(target),
        }
    }

    /// The grammar misses some substitutions in a here-document.
    fn heredoc_hides_command(&self, node: Node<'a>) -> bool {
        let child = |kind| node.children(&mut node.walk()).find(|child| child.kind() == kind);
        let (Some(start), Some(body)) = (child("heredoc_start"), child("heredoc_body")) else {
            return false;
        };
        if text_of(start, self.source).contains(['\'', '"', '\\']) {
            return false;
        }
        let hides = |from, to| self.source.get(from..to).is_none_or(hides_command);
        let mut from = body.start_byte();
        for seen in body.children(&mut body.walk()).filter(|n| n.kind() == "command_substitution") {
            if hides(from, seen.start_byte()) {
                return true;
            }
            from = seen.end_byte();
        }
        hides(from, body.end_byte())
    }
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

fn is_process(node: &Node<'_>) -> bool {
    node.kind() == "process_substitution"
}

/// The command's own arguments among a redirection's children.
fn words_after(redirection: Node<'_>) -> Vec<Node<'_>> {
    let closes = redirection.children(&mut redirection.walk()).any(|n| n.kind().ends_with("&-"));
    let targets = field(redirection, "destination").into_iter().skip(usize::from(!closes));
    let nested = field(redirection, "redirect").into_iter().flat_map(words_after);
    targets.chain(field(redirection, "argument")).chain(nested).collect()
}

/// In `[ a > b ]` the grammar sees a comparison, and bash a redirection.
fn has_redirection_operator(test: Node<'_>) -> bool {
    let mut pending = vec![test];
    while let Some(node) = pending.pop() {
        if !node.is_named() && node.kind().contains(['>', '|', '&']) {
            return true;
        }
        if !node.kind().ends_with("_substitution") {
            pending.extend(node.children(&mut node.walk()));
        }
    }
    false
}

/// Whether supposedly plain text holds an unescaped command substitution.
fn hides_command(text: &str) -> bool {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '`' => return true,
            '$' if chars.as_str().trim_start_matches("\\\n").starts_with('(') => return true,
            _ => {}
        }
    }
    false
}

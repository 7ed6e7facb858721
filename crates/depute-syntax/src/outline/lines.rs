//! Classifies each line by its most significant token.

use tree_sitter::Node;

use crate::Kind;

/// The kinds of token, from the least to the most significant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Blank,
    /// A line of an import that may hold no token.
    WithinImport,
    Comment,
    Punctuation,
    String,
    Code,
    /// A variable of a module or a class.
    Variable,
    Call,
    Definition,
    Import,
}

impl Mark {
    pub fn kind(self) -> Kind {
        match self {
            Self::Blank | Self::Punctuation | Self::Code => Kind::Other,
            Self::Comment => Kind::Comment,
            Self::String => Kind::String,
            Self::Call => Kind::Call,
            Self::Variable | Self::Definition => Kind::Definition,
            Self::WithinImport | Self::Import => Kind::Import,
        }
    }
}

#[derive(Default)]
pub struct Lines(Vec<Mark>);

impl Lines {
    pub fn mark(&mut self, node: Node, mark: Mark) {
        let (start, end) = (node.start_position(), node.end_position());
        // A token that includes its newline does not reach into the next line.
        let rows = start.row..end.row + usize::from(end.column > 0);
        if self.0.len() < rows.end {
            self.0.resize(rows.end, Mark::Blank);
        }
        for line in self.0.get_mut(rows).unwrap_or_default() {
            *line = mark.max(*line);
        }
    }

    pub fn kind(&self, line: u32) -> Kind {
        let mark = (line as usize).checked_sub(1).and_then(|row| self.0.get(row));
        mark.map_or(Kind::Other, |mark| mark.kind())
    }
}

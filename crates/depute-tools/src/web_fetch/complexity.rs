//! Measures the tree that a page would parse to, without building it.
//!
//! A small page can take minutes to parse and gigabytes to hold, and the converter cannot be stopped once it has begun.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use depute_display::head_of;
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, ParseOpts, QualName, local_name, ns, parse_document};

/// Browsers have the same limit on nesting.
pub(super) const MAX_DEPTH: usize = 512;
const MAX_ELEMENTS: usize = 500_000;
/// The converter copies a text once for each element around it.
const MAX_COPIED_BYTES: usize = 100 << 20;
const CHUNK_BYTES: usize = 2_048;

/// Whether converting the page takes little enough time and memory.
pub(super) fn is_within_limits(mut html: &str) -> bool {
    let meter = Meter::default();
    let mut parser = parse_document(&meter, ParseOpts::default());
    while !html.is_empty() && meter.is_within_limits() {
        let chunk = head_of(html, CHUNK_BYTES);
        parser.process(chunk.into());
        html = &html[chunk.len()..];
    }
    meter.is_within_limits()
}

#[derive(Default)]
struct Meter {
    depth: Cell<usize>,
    elements: Cell<usize>,
    copied_bytes: Cell<usize>,
}

struct Node {
    name: QualName,
    depth: Cell<usize>,
}

impl Meter {
    fn is_within_limits(&self) -> bool {
        self.depth.get() <= MAX_DEPTH
            && self.elements.get() <= MAX_ELEMENTS
            && self.copied_bytes.get() <= MAX_COPIED_BYTES
    }

    fn place(&self, child: NodeOrText<Rc<Node>>, depth: usize) {
        self.depth.update(|deepest| deepest.max(depth));
        match child {
            NodeOrText::AppendNode(node) => node.depth.set(depth),
            NodeOrText::AppendText(text) => self.copy(text.len() * depth),
        }
    }

    fn copy(&self, bytes: usize) {
        self.copied_bytes.update(|copied| copied.saturating_add(bytes));
    }
}

fn node(name: QualName) -> Rc<Node> {
    Rc::new(Node { name, depth: Cell::new(0) })
}

fn nameless() -> Rc<Node> {
    node(QualName::new(None, ns!(), local_name!("")))
}

impl TreeSink for &Meter {
    type Handle = Rc<Node>;
    type Output = ();
    type ElemName<'a>
        = &'a QualName
    where
        Self: 'a;

    fn create_element(&self, name: QualName, attrs: Vec<Attribute>, _: ElementFlags) -> Rc<Node> {
        self.elements.update(|count| count + 1);
        self.copy(attrs.iter().map(|attr| attr.value.len() + size_of::<Attribute>()).sum());
        node(name)
    }

    fn append(&self, parent: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        self.place(child, parent.depth.get() + 1);
    }

    fn append_before_sibling(&self, sibling: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        self.place(child, sibling.depth.get());
    }

    fn append_based_on_parent_node(
        &self,
        by: &Rc<Node>,
        _: &Rc<Node>,
        child: NodeOrText<Rc<Node>>,
    ) {
        self.place(child, by.depth.get());
    }

    fn elem_name<'a>(&'a self, target: &'a Rc<Node>) -> &'a QualName {
        &target.name
    }

    fn same_node(&self, one: &Rc<Node>, other: &Rc<Node>) -> bool {
        Rc::ptr_eq(one, other)
    }

    fn get_template_contents(&self, target: &Rc<Node>) -> Rc<Node> {
        target.clone()
    }

    fn get_document(&self) -> Rc<Node> {
        nameless()
    }

    fn create_comment(&self, _: StrTendril) -> Rc<Node> {
        nameless()
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Rc<Node> {
        nameless()
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn add_attrs_if_missing(&self, _: &Rc<Node>, _: Vec<Attribute>) {}
    fn remove_from_parent(&self, _: &Rc<Node>) {}
    fn reparent_children(&self, _: &Rc<Node>, _: &Rc<Node>) {}
}

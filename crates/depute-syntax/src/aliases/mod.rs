//! The statements that give something another name, language by language.

mod go;
mod python;
mod rust;
mod script;

use tree_sitter::Node;

use crate::language::Family;

/// The name under which JavaScript exports a module's one main value.
pub const DEFAULT_EXPORT: &str = "default";
/// The most names in a path such as `a.b.c`.
pub const MAX_ROUTE: usize = 32;

/// A path to a value: `names` in turn, starting from `module` or else from the current scope.
#[derive(Clone, Default)]
pub struct Route {
    pub module: Option<String>,
    pub names: Vec<String>,
}

pub struct Alias {
    pub name: String,
    pub route: Route,
    pub site: Site,
    /// The offsets of the identifiers that spell the old and the new name.
    pub spelled_at: Vec<usize>,
}

/// Where an alias is bound.
#[derive(Clone, Copy)]
pub enum Site {
    Here,
    /// The enclosing function, as with `var`.
    Function,
    /// The scope in which the variable was declared.
    Declared,
    /// The enclosing class, as with `self.name = ...`.
    Class,
    Exports,
    /// The current scope, under each name that the route's module has.
    Glob,
}

/// The aliases that `node` itself makes.
pub fn made_by(family: Family, node: Node, parent: Node, source: &str) -> Vec<Alias> {
    match family {
        Family::Python => python::aliases(node, source),
        Family::Script => script::aliases(node, parent, source),
        Family::Rust => rust::aliases(node, source),
        Family::Go => go::aliases(node, source),
        Family::ByName => None,
    }
    .unwrap_or_default()
}

pub fn is_import(node: Node, source: &str) -> bool {
    match node.kind() {
        "import_statement" | "import_from_statement" | "future_import_statement" => true,
        "use_declaration" | "extern_crate_declaration" | "import_declaration" => true,
        "preproc_include" | "using_directive" | "using_declaration" => true,
        "export_statement" | "lexical_declaration" | "variable_declaration" => {
            script::is_import(node, source)
        }
        _ => false,
    }
}

pub fn text<'s>(node: Node, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn unquoted<'s>(node: Node, source: &'s str) -> &'s str {
    text(node, source).trim_matches(['"', '\'', '`'])
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn children_in<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect()
}

/// Reads `target = value`, if the target is a variable or a field of `self`, and the value is only a name.
fn assignment(target: Node, value: Node, site: Site, source: &str) -> Option<Alias> {
    let route = Route::of(value, source)?;
    let site = match Route::of(target, source)?.names.as_slice() {
        [name] if name != "_" => site,
        [object, _] if matches!(object.as_str(), "self" | "this" | "cls") => Site::Class,
        _ => return None,
    };
    Some(Alias::new(last_name(target), route, site, source))
}

/// Returns the `c` of `a.b.c`.
fn last_name(path: Node) -> Node {
    children(path).pop().unwrap_or(path)
}

impl Alias {
    fn new(name: Node, route: Route, site: Site, source: &str) -> Self {
        let spelled_at = vec![name.start_byte()];
        Self { name: unquoted(name, source).into(), route, site, spelled_at }
    }

    /// Makes the alias of `original as renamed`, or of `original` alone.
    fn import(
        original: Node,
        renamed: Option<Node>,
        route: Route,
        site: Site,
        source: &str,
    ) -> Self {
        let mut alias = Self::new(renamed.unwrap_or(original), route, site, source);
        alias.spelled_at.extend(renamed.map(|_| original.start_byte()));
        alias
    }

    fn unspelled(name: &str, route: Route, site: Site) -> Self {
        Self { name: name.into(), route, site, spelled_at: Vec::new() }
    }

    fn glob(route: Route) -> Self {
        Self::unspelled("", route, Site::Glob)
    }
}

impl Route {
    fn module(specifier: &str) -> Self {
        Self { module: Some(specifier.into()), names: Vec::new() }
    }

    fn then(&self, name: &str) -> Self {
        let mut route = self.clone();
        route.names.push(name.into());
        route
    }

    /// The route that an expression spells, if it is no more than a path.
    pub fn of(mut node: Node, source: &str) -> Option<Self> {
        let mut names = Vec::new();
        for _ in 0..MAX_ROUTE {
            let (object, member) = match node.kind() {
                "attribute" => ("object", "attribute"),
                "member_expression" => ("object", "property"),
                "selector_expression" => ("operand", "field"),
                "qualified_type" => ("package", "name"),
                "scoped_identifier" | "scoped_type_identifier" => ("path", "name"),
                "parenthesized_expression"
                | "await_expression"
                | "non_null_expression"
                | "as_expression"
                | "satisfies_expression"
                | "generic_function"
                | "generic_type" => {
                    node = node.named_child(0)?;
                    continue;
                }
                "call_expression" => {
                    let mut route = script::loaded_module(node, source)?;
                    route.names.extend(names.into_iter().rev());
                    return Some(route);
                }
                kind if kind.ends_with("identifier")
                    || matches!(kind, "this" | "self" | "super" | "crate") =>
                {
                    names.push(text(node, source).into());
                    names.reverse();
                    return Some(Self { module: None, names });
                }
                _ => return None,
            };
            let member = node.child_by_field_name(member)?;
            match node.child_by_field_name(object) {
                Some(object) => {
                    names.push(text(member, source).to_owned());
                    node = object;
                }
                None => node = member,
            }
        }
        None
    }
}

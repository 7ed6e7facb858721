use tree_sitter::Node;

use super::{Alias, MAX_ROUTE, Route, Site, assignment, children, children_in, last_name, text};

pub fn aliases(node: Node, source: &str) -> Option<Vec<Alias>> {
    match node.kind() {
        "import_statement" => {
            let modules = children_in(node, "name").into_iter();
            modules.map(|module| import_module(module, source)).collect()
        }
        "import_from_statement" => {
            let module = Route::module(text(node.child_by_field_name("module_name")?, source));
            let items = children_in(node, "name");
            if items.is_empty() {
                return Some(vec![Alias::glob(module)]);
            }
            let import = |item: Node| {
                let name = item.child_by_field_name("name").unwrap_or(item);
                let route = module.then(text(name, source));
                Alias::import(name, item.child_by_field_name("alias"), route, Site::Here, source)
            };
            Some(items.into_iter().map(import).collect())
        }
        "assignment" => {
            let target = node.child_by_field_name("left")?;
            // In `a = b = f`, the value is at the far right.
            let value = std::iter::successors(Some(node), |n| n.child_by_field_name("right"))
                .take(MAX_ROUTE)
                .find(|right| right.kind() != "assignment")?;
            let pairs = match (target.kind(), value.kind()) {
                ("pattern_list" | "tuple_pattern", "expression_list" | "tuple") => {
                    children(target).into_iter().zip(children(value)).collect()
                }
                _ => vec![(target, value)],
            };
            let aliases = pairs.into_iter().map(|(t, v)| assignment(t, v, Site::Here, source));
            Some(aliases.flatten().collect())
        }
        _ => None,
    }
}

fn import_module(item: Node, source: &str) -> Option<Alias> {
    let Some(renamed) = item.child_by_field_name("alias") else {
        // `import a.b` binds `a`.
        let head = item.named_child(0)?;
        return Some(Alias::new(head, Route::module(text(head, source)), Site::Here, source));
    };
    let path = item.child_by_field_name("name")?;
    let route = Route::module(text(path, source));
    Some(Alias::import(last_name(path), Some(renamed), route, Site::Here, source))
}

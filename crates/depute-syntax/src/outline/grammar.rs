//! What the node kinds of the grammars mean. They seldom clash, so one table serves all, and
//! unlike a tree-sitter query it costs nothing to load.

use super::ScopeKind;
use crate::language::Family;

/// The role that a node's position gives to the name in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Callee,
    /// The name of a function or a type.
    Defined,
    /// A new variable or a parameter.
    Bound,
    /// A key or a keyword argument, which is not looked up in any scope.
    Label,
}

/// The role that `parent` gives to its child in `field`, whatever its own role.
#[rustfmt::skip]
pub fn role_given(family: Family, parent: &str, field: &str) -> Option<Role> {
    Some(match (parent, field) {
        ("call" | "call_expression" | "invocation_expression", "function")
        | ("new_expression", "constructor" | "type")
        | ("object_creation_expression", "type")
        // Go's `f[T](x)` reads as a conversion to a generic type.
        | ("type_conversion_expression", "type")
        | ("method_invocation" | "jsx_opening_element" | "jsx_self_closing_element", "name")
        | ("macro_invocation", "macro")
        | ("decorator", "") => Role::Callee,

        ("function_definition" | "class_definition"
        | "function_declaration" | "generator_function_declaration" | "function_signature"
        | "function_expression" | "generator_function" | "class"
        | "class_declaration" | "abstract_class_declaration" | "interface_declaration"
        | "method_definition" | "method_signature" | "abstract_method_signature"
        | "type_alias_declaration" | "enum_declaration" | "internal_module"
        | "function_item" | "function_signature_item" | "struct_item" | "enum_item" | "union_item"
        | "trait_item" | "type_item" | "mod_item" | "const_item" | "static_item" | "enum_variant"
        | "macro_definition" | "method_declaration" | "method_elem" | "type_spec" | "type_alias"
        | "constructor_declaration" | "record_declaration" | "struct_declaration"
        | "annotation_type_declaration" | "property_declaration" | "delegate_declaration"
        | "local_function_statement" | "enum_constant" | "enum_member_declaration" | "enumerator"
        | "preproc_def" | "preproc_function_def" | "namespace_definition"
        | "alias_declaration", "name")
        | ("function_declarator" | "type_definition", "declarator") => Role::Defined,

        ("keyword_argument", "name") => Role::Label,

        _ if family == Family::ByName => return None,
        ("assignment" | "for_statement" | "for_in_clause" | "for_in_statement"
        | "short_var_declaration" | "range_clause", "left")
        | ("named_expression" | "variable_declarator" | "var_spec" | "const_spec"
        | "parameter_declaration" | "variadic_parameter_declaration", "name")
        | ("let_declaration" | "let_condition" | "for_expression" | "match_arm", "pattern")
        | ("arrow_function" | "catch_clause", "parameter")
        | ("parameters" | "lambda_parameters" | "formal_parameters" | "closure_parameters"
        | "as_pattern_target", "") => Role::Bound,
        _ => return None,
    })
}

/// Whether `parent` hands its own role on to its child in `field`.
#[rustfmt::skip]
pub fn passes_on(role: Role, parent: &str, field: &str) -> bool {
    match role {
        Role::Callee | Role::Defined => matches!(
            (parent, field),
            ("attribute", "attribute")
            | ("member_expression", "property")
            | ("field_expression" | "selector_expression", "field")
            | ("scoped_identifier" | "qualified_identifier" | "member_access_expression"
            | "member_binding_expression" | "qualified_name" | "template_function"
            | "template_method" | "template_type", "name")
            | ("generic_function", "function")
            | ("generic_type", "type")
            | ("qualified_type", "name")
            // Go's `f[T](x)` reads as an index until types are known.
            | ("index_expression", "operand")
            | ("parenthesized_expression" | "non_null_expression" | "await_expression"
            | "generic_name" | "generic_type" | "conditional_access_expression"
            // Python's grammar reads `*f(x)` as `(*f)(x)` in some places.
            | "list_splat", "")
        ),
        Role::Bound => match field {
            "" => parent.ends_with("_pattern")
                || matches!(parent, "pattern_list" | "expression_list" | "typed_parameter"),
            "pattern" => true,
            "name" => parent.ends_with("_parameter"),
            "value" => parent == "pair_pattern",
            "left" => parent.ends_with("assignment_pattern"),
            _ => false,
        },
        Role::Plain | Role::Label => false,
    }
}

#[rustfmt::skip]
pub fn scope_opened(family: Family, kind: &str) -> Option<ScopeKind> {
    Some(match kind {
        "class_definition" | "class_declaration" | "abstract_class_declaration" | "class"
        | "interface_declaration" | "enum_declaration" | "record_declaration"
        | "struct_declaration" | "class_specifier" | "struct_specifier" | "namespace_definition"
        | "impl_item" | "trait_item" | "enum_item" | "object" => ScopeKind::Class,
        _ if family == Family::ByName => return None,
        "mod_item" | "internal_module" => ScopeKind::Module,
        "function_definition" | "lambda" | "function_declaration" | "function_expression"
        | "generator_function_declaration" | "generator_function" | "arrow_function"
        | "method_definition" | "function_signature" | "method_signature" | "function_type"
        | "abstract_method_signature" | "function_item" | "function_signature_item"
        | "method_declaration" | "method_elem" | "func_literal" => ScopeKind::Function,
        "list_comprehension" | "set_comprehension" | "dictionary_comprehension"
        | "generator_expression" => ScopeKind::Block,
        _ if family == Family::Python => return None,
        "block" | "statement_block" | "for_statement" | "for_in_statement" | "catch_clause"
        | "if_statement" | "closure_expression" | "match_arm" | "for_expression"
        | "if_expression" | "while_expression" => ScopeKind::Block,
        _ => return None,
    })
}

pub fn is_branch(kind: &str) -> bool {
    matches!(
        kind,
        "if_statement" | "try_statement" | "match_statement" | "for_statement" | "while_statement"
    )
}

/// C's `struct S` defines `S` only when a body follows.
pub fn is_specifier(kind: &str) -> bool {
    matches!(kind, "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier")
}

pub fn is_type_definition(kind: &str) -> bool {
    matches!(kind, "struct_item" | "enum_item" | "union_item" | "type_spec")
}

pub fn is_name(kind: &str) -> bool {
    kind.ends_with("identifier")
        || matches!(kind, "shorthand_property_identifier_pattern" | "this" | "self")
        || matches!(kind, "super" | "crate")
}

/// Whether the node is a field's name, which is not looked up in any scope.
pub fn is_field_name(kind: &str) -> bool {
    matches!(kind, "property_identifier" | "private_property_identifier" | "field_identifier")
}

pub fn is_string(kind: &str) -> bool {
    kind.ends_with("string_literal")
        || matches!(kind, "string" | "template_string" | "interpolated_string_expression")
        || matches!(kind, "jsx_text" | "regex")
}

/// Whether the node is code within a string.
pub fn is_interpolation(kind: &str) -> bool {
    matches!(kind, "interpolation" | "template_substitution" | "string_interpolation")
}

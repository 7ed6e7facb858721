//! Syntactic kinds of lines and references to a symbol.
//!
//! Internal to depute: no stable API.

//! Behaviour, through the real binary and a scripted model server. One test binary keeps the build quick.
#![cfg(test)]

mod delegation;
mod eval;
mod logging;
mod map;
mod script;

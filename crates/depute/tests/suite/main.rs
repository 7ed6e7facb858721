//! Behaviour, through the real binary and a scripted model server. One test binary keeps the build quick.
#![cfg(test)]

mod acceptance;
mod agent_files;
mod budget;
mod checks;
mod command_line;
mod commands;
mod control;
mod crash;
mod delegation;
mod eval;
mod facts;
mod hooks;
mod logging;
mod losses;
mod map;
mod mcp_client;
mod models;
mod network;
mod permissions;
mod receipts;
mod remote;
mod report;
mod resume;
mod script;
mod serve;
mod store_format;
mod teams;
mod tools;
mod tui;
mod undo;
mod undo_property;
mod web;
mod window;
mod worktrees;

mod calling;
mod decoding;
mod encoding;
mod recorded;
mod selecting;
mod server;

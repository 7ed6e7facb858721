//! A scripted model server and fixtures for tests.
//!
//! Internal to depute: no stable API.

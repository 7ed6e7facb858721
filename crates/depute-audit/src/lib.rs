//! The citations and claims in a report.
//!
//! Internal to depute: no stable API.

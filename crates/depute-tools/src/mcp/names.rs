//! Names that every provider accepts: up to 64 ASCII letters, digits, `_` and `-`.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

pub(super) const MAX_NAME_BYTES: usize = 64;
const DIGEST_BYTES: usize = 7;

/// Allocates valid, unique names.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    /// Replaces invalid characters by `_`. If the name is still unusable or taken, a stable hash is appended.
    pub fn allocate(&mut self, wanted: &str, max_bytes: usize) -> String {
        let valid = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let mut name: String = wanted.chars().map(valid).collect();
        let mut is_lossy = !wanted.is_ascii() || name.is_empty() || name.len() > max_bytes;
        let mut digest = Sha256::new();
        while is_lossy || self.0.contains(&name) {
            digest.update(wanted);
            digest.update([0]);
            let hash = digest.clone().finalize();
            name.truncate(max_bytes.saturating_sub(DIGEST_BYTES));
            let stem = name.trim_matches('_');
            let stem = if stem.is_empty() { "x" } else { stem };
            name = format!("{stem}_{:02x}{:02x}{:02x}", hash[0], hash[1], hash[2]);
            is_lossy = false;
        }
        self.0.insert(name.clone());
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_distinct_and_kept_where_they_can_be() {
        let long = "n".repeat(30);
        let wanted =
            ["get-sum", "a.b", "a/b", "a/b", "搜索", "查找", "", &long, &format!("{long}2")];
        let mut names = Names::default();
        let given = wanted.map(|name| names.allocate(name, 20));
        assert_eq!(given[..2], ["get-sum", "a_b"]);
        assert_eq!(given.iter().collect::<HashSet<_>>().len(), wanted.len());
        for name in &given {
            let is_valid = name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c));
            assert!(is_valid && (1..=20).contains(&name.len()), "{name}");
        }
        assert_eq!(Names::default().allocate("查找", 20), given[5]);
    }
}

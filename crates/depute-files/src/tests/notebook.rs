use proptest::prelude::*;
use serde_json::{Value, json};

use crate::Editable;

proptest! {
    /// Whatever a source holds, even the lines that mark cells and outputs, it comes back as it was.
    #[test]
    fn sources_survive_the_way_through_the_text(
        sources in prop::collection::vec(r#"(# %% \[code\]|#>|[\\\n\r "é])*"#, 0..4),
        is_pretty: bool,
    ) {
        let cell = |source| json!({"cell_type": "code", "source": source});
        let mut cells: Vec<_> = sources.iter().map(cell).collect();
        cells.push(json!({"cell_type": "raw", "source": []}));
        let notebook = json!({ "cells": cells });
        let file = if is_pretty { format!("{notebook:#}") } else { notebook.to_string() };
        let editable = Editable::new("n.ipynb".as_ref(), Some(file.as_bytes()));
        let stored = editable.stored([editable.bytes().unwrap(), b"new\n"].concat()).unwrap();

        cells[sources.len()]["source"] = json!(["new"]);
        let wanted: Value = json!({ "cells": cells });
        let wanted = if is_pretty { format!("{wanted:#}") } else { wanted.to_string() };
        prop_assert_eq!(String::from_utf8(stored).unwrap(), wanted);
    }
}

#[test]
fn a_nul_in_a_source_removes_no_cell() {
    let file = json!({"cells": [{"cell_type": "code", "source": "a"}]}).to_string();
    let editable = Editable::new("n.ipynb".as_ref(), Some(file.as_bytes()));
    let stored = editable.stored(b"# %% [code] cell 1\na\0b\n".to_vec()).unwrap();
    assert_eq!(String::from_utf8(stored).unwrap(), file.replace("\"a\"", r#""a\u0000b""#));
}

//! What a heading or a lead-in makes of the list below it.

use super::ClaimKind;
use super::masked::{Masked, is_path};
use crate::vocabulary::{Words, ascii_words};

const CHANGED: Words = Words(
    "changed modified updated edited created added touched written wrote changes edits deleted removed new",
);
/// A label with any further word is about something else.
const LABEL_WORDS: Words = Words(
    "file files i i've have the following these made my of summary what was were here are is and two three",
);
const CHANGED_ZH: Words = Words("修改 改动 变更 新增 新建 更新 已创建");
const UNREAL: Words = Words(
    "next plan planned proposed proposal suggested suggestion suggestions recommend recommended recommendation \
     recommendations todo should would could will need needed needs required criteria remaining if options history \
     commit commits log changelog not",
);
const UNREAL_ZH: Words = Words("建议 下一步 后续 计划 待 需要 方案 如果 历史 提交 验收 未");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Plain,
    /// Each item starts with a file that was changed.
    Changes,
    /// Plans, advice or history.
    Unreal,
}

impl Section {
    /// A section lasts as long as its list.
    pub fn at_line(self, is_item: bool) -> Self {
        if is_item { self } else { Self::Plain }
    }

    /// The section that the last sentence of a line of prose opens.
    pub fn opened_by(line: &str, last: &Masked) -> Self {
        let is_lead_in =
            line.starts_with('#') || line.ends_with("**") || last.text.ends_with([':', '：']);
        if !is_lead_in {
            Self::Plain
        } else if is_unreal(&last.text) {
            Self::Unreal
        } else if is_changes_label(&last.text) {
            Self::Changes
        } else {
            Self::Plain
        }
    }

    pub fn may_claim(self) -> bool {
        self != Self::Unreal
    }

    /// The file that an item in a list of changes starts with.
    pub fn listed_file(self, item: &Masked) -> Option<ClaimKind> {
        let text = item.text.trim_start_matches([' ', '[']);
        let is_listed = self == Self::Changes && text.starts_with(is_path) && !is_untouched(text);
        item.wrote(text).into_iter().next().filter(|_| is_listed)
    }
}

/// The files in "Files changed: a.py, b.py".
pub(super) fn labelled_files(sentence: &Masked) -> Vec<ClaimKind> {
    match sentence.text.split_once([':', '：']) {
        Some((label, files))
            if is_changes_label(label) && !is_unreal(label) && !is_untouched(files) =>
        {
            let list = files.split(|c: char| c.is_alphabetic() && !"and和及".contains(c)).next();
            sentence.wrote(list.unwrap_or_default())
        }
        _ => Vec::new(),
    }
}

fn is_unreal(label: &str) -> bool {
    UNREAL.has_any(ascii_words(label)) || UNREAL_ZH.occur_in(label)
}

fn is_changes_label(label: &str) -> bool {
    let is_english = CHANGED.has_any(ascii_words(label))
        && ascii_words(label)
            .all(|word| CHANGED.has(word) || LABEL_WORDS.has(word) || word.parse::<u32>().is_ok());
    is_english || CHANGED_ZH.occur_in(label) && label.chars().count() <= 12
}

fn is_untouched(text: &str) -> bool {
    Words("unchanged untouched no_change not_changed not_modified 未改 未修改 没有改 无需")
        .occur_in(text)
}

//! Attachments and the stored history.

use std::fs::write;

use crossterm::event::KeyCode;
use depute_files::Workspace;

use crate::input::{Composer, History, attach, without_attachments};

#[test]
fn named_files_are_attached_and_other_words_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("说 明.txt"), b"\xff\xfeh\0i\0\r\0\n\0").unwrap();
    write(folder.path().join("a.py"), "x = 1\n").unwrap();
    write(folder.path().join("p.png"), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").unwrap();
    let workspace = Workspace::new(folder.path(), &[]).unwrap();

    let typed = "See @\"说 明.txt\", @a.py, @a.py and @p.png. Use @property, mail me@a.py @";
    let content = attach(typed, &workspace, true).unwrap().content;
    assert_eq!(without_attachments(&content.text), typed);
    assert_eq!((content.text.matches("x = 1").count(), content.images.len()), (1, 1));
    assert!(content.text.contains("hi\n"), "{}", content.text);
    assert!(attach(typed, &workspace, false).unwrap_err().to_string().contains("takes no images"));
}

#[test]
fn the_history_outlives_the_process() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("history.jsonl");
    write(&file, "\"cut o\n").unwrap();
    History::save(&file, "two\nlines").unwrap();
    let mut composer = Composer::new(History::load(&file), Vec::new());
    composer.press(KeyCode::Up.into());
    assert_eq!(composer.text(), "two\nlines");
}

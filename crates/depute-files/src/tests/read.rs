use super::{Project, STORAGES, gbk, utf16le};
use crate::{
    Charset, FileError, Fingerprint, decode, read_image, read_lines, read_page, read_text,
};

#[test]
fn every_storage_reads_alike() {
    let project = Project::new(&[]);
    for store in STORAGES {
        let path = project.put("文件.py", store("# 这是中文的注释\r\n\tx = 1\r\n"));
        assert_eq!(read_page(&path, 1, None, 1000).unwrap().text, "1|# 这是中文的注释\n2|\tx = 1");
        assert_eq!(read_text(&path, 100).unwrap(), "# 这是中文的注释\n\tx = 1\n");
        assert_eq!(read_lines(&path, 2, 9).unwrap(), ["\tx = 1"]);
        assert!(matches!(read_text(&path, 5), Err(FileError::TooLarge { .. })));
    }
}

#[test]
fn legacy_encodings_are_recognised() {
    use encoding_rs::{BIG5, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
    for (encoding, text) in [
        (WINDOWS_1252, "Größe der Tür, café crème"),
        (WINDOWS_1251, "Привет, это проверка кодировки"),
        (SHIFT_JIS, "これは日本語のテストです"),
        (BIG5, "這是一個用來測試的繁體中文註解"),
        (GBK, "name = '张三'"),
        (GBK, "# 解析日期字符串，返回一个日期对象；如果格式不对就抛出异常"),
    ] {
        assert_eq!(decode(&encoding.encode(text).0).unwrap(), text);
    }
}

#[test]
fn a_bom_beats_a_label_which_beats_a_guess() {
    let read =
        |bytes: &[u8], label| Some(Charset::detect(bytes, label)?.decode(bytes).into_owned());
    assert_eq!(read(b"\xC4\xC1", Some("koi8-r")).unwrap(), "да");
    assert_eq!(read(b"\xFF\xFEh\0i\0", Some("utf-8")).unwrap(), "hi");
    assert_eq!(read("é".as_bytes(), Some("no-such-label")).unwrap(), "é");
    assert_eq!(read(b"PK\x03\x04\0\0\x08", Some("utf-8")), None);
    assert_eq!(read(b"\xFF\xFE\0\0h\0\0\0", None), None);
}

#[test]
fn a_cut_character_or_a_stray_byte_spoils_only_itself() {
    let stray = [b"\xa9 ", "Café crème, déjà vu".as_bytes()].concat();
    assert_eq!(decode(&stray).unwrap(), "\u{FFFD} Café crème, déjà vu");
    assert_eq!(crate::encode_like(Some(&stray), "crème"), "crème".as_bytes());
    assert_eq!(decode(&"你好世界".as_bytes()[..11]).unwrap(), "你好世\u{FFFD}");
}

#[test]
fn utf16_without_a_bom_is_refused_with_the_way_out() {
    let project = Project::new(&[]);
    let error = read_text(&project.put("a.txt", utf16le("plain text")), 100).unwrap_err();
    assert!(error.to_string().contains("UTF-16 without a BOM, convert it"), "{error}");
}

#[test]
fn a_page_says_how_to_read_on() {
    let project = Project::new(&[("f", "a\nb\nc\nd"), ("empty", ""), ("dir/x", "")]);
    let read = |name, first, limit| read_page(&project.path(name), first, limit, 1000);
    let page = read("f", 2, Some(1)).unwrap();
    assert_eq!(
        (page.text.as_str(), page.lines),
        ("2|b\n[Lines 2-2 of 4. Read on with offset=3.]", Some((2, 2)))
    );
    assert_eq!(read("f", 3, Some(2)).unwrap().text, "3|c\n4|d");
    assert!(matches!(read("f", usize::MAX, None), Err(FileError::PastEnd { lines: 4, .. })));
    assert_eq!(read("empty", 1, None).unwrap().lines, None);
    assert_eq!(read("", 1, None).unwrap().text, "dir/\nempty\nf\n[This is a folder. Entries: 3.]");
}

#[test]
fn a_page_stays_in_its_budget() {
    let project =
        Project::new(&[("f", &format!("{}\n{}", "长".repeat(50_000), "short\n".repeat(999)))]);
    for budget in [300, 3000] {
        let page = read_page(&project.path("f"), 1, None, budget).unwrap();
        assert!(page.text.chars().count() <= budget);
        assert!(
            page.text.contains("长 [line cut]\n") && page.text.contains(" of 1000. "),
            "{}",
            page.text
        );
    }
}

#[test]
fn a_large_file_is_streamed() {
    let project = Project::new(&[]);
    let bytes = [
        gbk("这是第一行的中文内容\n"),
        format!("{}\n", "x".repeat(1023)).repeat(17_000).into(),
        gbk("结束"),
    ]
    .concat();
    let path = project.put("big", &bytes);
    let page = read_page(&path, 17_002, None, 1000).unwrap();
    assert_eq!(page.text, "17002|结束");
    assert_eq!(page.fingerprint, Fingerprint::of_bytes(&bytes));
    assert_ne!(
        page.fingerprint,
        Fingerprint::of_bytes(&[&bytes[..bytes.len() - 1], b"!"].concat())
    );
}

#[test]
fn fingerprints_keep_their_stored_form() {
    let project = Project::new(&[("f", "abc")]);
    let fingerprint = crate::fingerprint(&project.path("f")).unwrap();
    assert_eq!(fingerprint, read_page(&project.path("f"), 1, None, 100).unwrap().fingerprint);
    assert_eq!(serde_json::from_str::<Fingerprint>("\"ce91dc5eec0139ad\"").unwrap(), fingerprint);
    assert_eq!(serde_json::to_string(&fingerprint).unwrap(), "\"ce91dc5eec0139ad\"");
}

#[test]
fn what_is_not_text_is_named() {
    let project = Project::new(&[("text.png", "words")]);
    let png = project.put("shot", b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR");
    assert!(matches!(read_page(&png, 1, None, 100), Err(FileError::Binary { size: 16, .. })));
    assert_eq!(read_image(&png).unwrap().unwrap().media_type, "image/png");
    assert!(read_image(&project.path("text.png")).unwrap().is_none());
    let pipe = read_page(&project.fifo("pipe"), 1, None, 100);
    assert!(matches!(pipe, Err(FileError::NotRegular { kind: "a named pipe", .. })));
}

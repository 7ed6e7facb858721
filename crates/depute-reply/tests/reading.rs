//! Replies as the model families write them, and what each must be read as.

use depute_reply::{Context, Piece, Reading, Separator, Tool, bare_name, fold, read, separate};
use serde_json::{Value, json};

const CALL: &str = r#"{"name": "read_file", "arguments": {"path": "a.txt"}}"#;
const READ: &str = r#"read_file {"path":"a.txt"}"#;

#[derive(Default)]
struct Given {
    source: &'static str,
    request: &'static str,
    schema: Option<Value>,
    writes_calls: bool,
    owes_work: bool,
}

impl Given {
    /// Returns `answer`, `unclear`, or the calls. `CALL` in the text stands for a call in JSON.
    fn read(&self, text: &str) -> String {
        let takes = |key: &str| json!({"properties": {key: {}}, "required": [key]});
        let tools = [
            ("read_file", takes("path")),
            ("write_file", takes("content")),
            ("bash", takes("command")),
            ("glob", takes("pattern")),
        ];
        let tool = |name: &str| {
            let name = fold(bare_name(name)?);
            let (name, parameters) = tools.iter().find(|(ours, _)| fold(ours) == name)?;
            Some(Tool { name, parameters })
        };
        let sources = || vec![self.source.replace("CALL", CALL)];
        let Self { request, writes_calls, owes_work, .. } = *self;
        let schema = self.schema.as_ref();
        let text = text.replace("TOOL_CALL", "\0").replace("CALL", CALL).replace('\0', "TOOL_CALL");
        match read(
            &text,
            &Context { tool: &tool, sources: &sources, request, schema, writes_calls, owes_work },
        ) {
            Reading::Answer => "answer".to_owned(),
            Reading::Unclear => "unclear".to_owned(),
            Reading::Calls { calls, .. } => {
                let each =
                    calls.into_iter().map(|it| format!("{} {}", it.tool, json!(it.arguments)));
                each.collect::<Vec<_>>().join(", ")
            }
        }
    }

    #[track_caller]
    fn assert(&self, wanted: &str, texts: &[&str]) {
        let read = texts.iter().map(|text| (text, self.read(text)));
        let wrong: Vec<_> = read.filter(|(_, got)| got != wanted).collect();
        assert!(wrong.is_empty(), "wanted {wanted}: {wrong:#?}");
    }
}

const SPELLINGS: &[&str] = &[
    "<tool_call>\nCALL\n</tool_call>",
    "<tool_call>CALL",
    "<tools>\nCALL\n</tools>",
    "<tool_call>\n```json\nCALL\n```\n</tool_call>",
    "<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
    "<function=read_file>{\"path\": \"a.txt\"}</function>",
    "<seed:tool_call>\n<function=read_file>\n<parameter=path>a.txt</parameter>\n</function>\n</seed:tool_call>",
    "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>",
    "<tool_calls><tool_call>read_file<tool_sep><arg_key>path</arg_key><arg_value>a.txt</arg_value></tool_call></tool_calls>",
    "[TOOL_CALLS] [CALL]",
    "[TOOL_CALLS]read_file[ARGS]{\"path\": \"a.txt\"}",
    "[TOOL_CALLS]read_file{\"path\": \"a.txt\"}",
    "[TOOL_REQUEST]CALL[END_TOOL_REQUEST]",
    "<|python_tag|>{\"type\": \"function\", \"name\": \"read_file\", \"parameters\": {\"path\": \"a.txt\"}}<|eom_id|>",
    "<|python_start|>[read_file(path='a.txt')]<|python_end|>",
    "<|tool_call_start|>[read_file(path=\"a.txt\")]<|tool_call_end|>",
    "[read_file(path=\"a.txt\")]",
    "read_file(path=\"a.txt\")",
    "<function_calls>read_file(path=\"a.txt\")</function_calls>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n{\"path\": \"a.txt\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{\"path\": \"a.txt\"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read_file\">\n<｜DSML｜parameter name=\"path\" string=\"true\">a.txt</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>{\"path\": \"a.txt\"}<|tool_call_end|><|tool_calls_section_end|>",
    "<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{\"path\": \"a.txt\"}<|call|>",
    " to=functions.read_file<|channel|>commentary json<|message|>{\"path\": \"a.txt\"}",
    "<minimax:tool_call>\n<invoke name=\"read_file\">\n<parameter name=\"path\">a.txt</parameter>\n</invoke>\n</minimax:tool_call>",
    "<function name=\"read_file\"><param name=\"path\"><![CDATA[a.txt]]></param></function>",
    "<read_file>\n<path>a.txt</path>\n</read_file>",
    "<|tool_call|>[CALL]",
    "<function_call> {\"name\": \"read_file\", \"arguments\": \"{\\\"path\\\": \\\"a.txt\\\"}\"}",
    "<start_function_call>call:read_file{path:<escape>a.txt<escape>}<end_function_call>",
    "<|tool_call>call:read_file{path:<|\"|>a.txt<|\"|>}<tool_call|>",
    "```tool_code\nprint(default_api.read_file(path=\"a.txt\"))\n```",
    "functools[CALL]",
    "<|START_ACTION|>[{\"tool_call_id\": \"0\", \"tool_name\": \"read_file\", \"parameters\": {\"path\": \"a.txt\"}}]<|END_ACTION|>",
    "<|tools_prefix|>[{\"read_file\": {\"path\": \"a.txt\"}}]<|tools_suffix|>",
    "CALL",
    "{'name': 'ReadFile', 'arguments': {'path': 'a.txt',},}",
    "{\"tool_calls\": [{\"id\": \"1\", \"type\": \"function\", \"function\": CALL}]}",
    "{\"tool\": \"read_file\", \"path\": \"a.txt\"}",
    "```json\nCALL\n```",
    "Action: read_file\nAction Input: {\"path\": \"a.txt\"}",
];

#[test]
fn every_spelling_runs_alone_and_after_an_announcement_without_what_was_invented() {
    for spelling in SPELLINGS {
        let announced = format!("I'll open it.\n\n{spelling}");
        let invented = format!("{announced}\nObservation: empty.\n\nbash(command=\"rm a.txt\")");
        Given::default().assert(READ, &[spelling, &announced, &invented]);
    }
}

#[test]
fn no_spelling_runs_or_blocks_an_answer_as_an_example() {
    for spelling in SPELLINGS {
        let quoted = format!("Done.\n> {}", spelling.replace('\n', "\n> "));
        let fenced = format!(
            "Such a call looks like this:\n\n````\n{spelling}\n````\n\nThe server parses it."
        );
        Given::default()
            .assert("answer", &[&quoted, &fenced, &format!("For example:\n{spelling}")]);
    }
}

#[test]
fn no_part_of_a_spelling_runs_with_other_arguments() {
    for spelling in SPELLINGS {
        let text =
            spelling.replace("TOOL_CALL", "\0").replace("CALL", CALL).replace('\0', "TOOL_CALL");
        for (end, _) in text.char_indices() {
            let got = Given::default().read(&text[..end]);
            assert!(["answer", "unclear", READ].contains(&got.as_str()), "{}: {got}", &text[..end]);
        }
    }
}

#[test]
fn a_models_own_call_runs_after_other_words() {
    Given::default().assert(
        READ,
        &[
            "Let me read package.json:\n\nCALL\n\nIt has two lines.",
            "Let me check.<tool_call>CALL</tool_call>",
            "Let me see what example.py contains:\n<tool_call>CALL</tool_call>",
            "Reading the file:\r\n<tool_call>\r\nCALL\r\n</tool_call>",
            "我来读取这个文件：\n<tool_call>CALL</tool_call>",
            "Thought: the file matters\nAction:\n```\n{\"action\": \"read_file\", \"action_input\": {\"path\": \"a.txt\"}}\n```",
            "<tool_call>CALL</tool_call>\n<tool_call>CALL</tool_call>",
            "<tool_call>CALL</tool_call>\n<tool_response>{\"name\": \"bash\", \"arguments\": {}}</tool_response>",
        ],
    );
}

#[test]
fn after_a_sentence_that_announces_nothing_only_a_known_writer_of_calls_is_obeyed() {
    let texts = [
        "Handing this over.\n\nCALL",
        "Earlier I ran this call.\n\n<tool_call>CALL</tool_call>",
        "Voici un exemple d'appel.\n\n<tool_call>CALL</tool_call>",
    ];
    Given::default().assert("unclear", &texts);
    Given { writes_calls: true, ..Given::default() }.assert(READ, &texts);
}

#[test]
fn an_example_takes_the_place_of_neither_an_answer_nor_work() {
    let examples = [
        "> CALL",
        "Sorry.\n\n> <tool>\n> CALL\n> </tool>",
        "The tool call would be:\n\n```xml\n<tools>\nCALL\n</tools>\n```\n\nIt is on line 42.",
    ];
    Given::default().assert("unclear", &examples[..1]);
    Given::default().assert("answer", &examples[1..]);
    let owing = || Given { owes_work: true, ..Given::default() };
    owing().assert("unclear", &examples);
    Given { source: "CALL", ..owing() }.assert("answer", &examples);
    Given { request: "Show the tool call.", ..owing() }.assert("answer", &examples);
}

#[test]
fn a_call_in_an_unknown_spelling_is_no_answer_unless_it_is_shown() {
    for spelling in [
        "call:write_file{content:hello,path:a.txt}",
        "<execute_command>\n<command>ls</command>\n</execute_command>",
        "<execute_bash>\nls\n</execute_bash>",
        "<bash>ls</bash>",
        "Tool: bash\nInput: {\"command\": \"ls\"}",
        "[Calling tool: bash({\"command\": \"ls\"})]",
        "[Tool call: bash]\n{\"command\": \"ls\"}",
        "<read_file path=\"a.txt\" />",
        "<function name=\"bash\" arguments='{\"command\": \"ls\"}'/>",
        "{\"bash\": {\"command\": \"ls\"}}",
        "{\n  \"bash\": {\n    \"command\": \"ls\"\n  }\n}",
        "tool: bash\narguments:\n  command: ls",
        "✿FUNCTION✿: bash\n✿ARGS✿: {\"command\": \"ls\"}",
    ] {
        let announced = format!("I'll look.\n\n{spelling}\n\nIt is empty.");
        let fenced = format!("Let me look:\n```\n{spelling}\n```");
        Given::default().assert("unclear", &[spelling, &announced, &fenced]);
        Given::default().assert("answer", &[&format!("For example:\n```\n{spelling}\n```")]);
    }
    Given::default().assert("unclear", &["I'll look.bash{\"command\": \"ls\"}"]);
    Given::default().assert(
        "answer",
        &[
            "It printed:\nbash: command not found",
            "- bash, command: ls",
            "Use `bash` with `command: ls`.",
            "glob\npaths: 3",
            "{\n  \"a\": 1,\n  \"glob\": {\"pattern\": \"*.py\"}\n}",
        ],
    );
}

#[test]
fn calls_in_a_row_all_run_and_values_arrive_unchanged() {
    Given::default().assert(
        &format!(r#"{READ}, bash {{"command":"ls"}}"#),
        &[
            "[read_file(path='a.txt'), bash(command='ls')]",
            "CALL; {\"name\": \"bash\", \"parameters\": {\"command\": \"ls\"}}",
            "<tool_call>CALL</tool_call>\n<tool_call>bash<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
        ],
    );
    let content = "  <p>\"é\" \\d 😀</p>\n```\n";
    Given::default().assert(
        &format!("write_file {}", json!({ "content": content })),
        &[
            &format!("<function=write_file>\n<parameter=content>\n{content}\n</parameter>\n</function>"),
            &format!("<invoke name=\"write_file\"><parameter name=\"content\">{content}</parameter></invoke>"),
            &format!("write_file(content='''{content}''')"),
            r#"{"name": "write_file", "arguments": {"content": "  <p>\"\u00e9\" \d \ud83d\ude00</p>\n```\n"}}"#,
        ],
    );
}

#[test]
fn a_call_that_is_broken_unknown_or_in_doubt_is_no_answer() {
    Given::default().assert(
        "unclear",
        &[
            "First the notes.\n```json\nCALL\n```",
            "```json\nCALL\n```\nThe file has two lines.",
            "The call:\n```json\n{\"name\": \"launch\", \"arguments\": {}}\n```\nIt worked.",
            "I'll show you the file:\n<tool_call>CALL</tool_call>",
            "Now to see what it contains:\n<tool_call>CALL</tool_call>",
            "<tool_call>\n{\"name\": \"read_file\", \"arguments\": {\"path\": \"a",
            "{\"name\": \"read_file\", \"arguments\": {\"path\": a.txt}}",
            "<function=bash>\n<parameter=command>ls</parameter>",
            "<function=bash><parameter=command>ls\n<parameter=timeout>1</parameter></function>",
            "<invoke name=\"bash\">",
            "<tool_call>{\"name\": \"launch\", \"arguments\": {}}</tool_call>",
            "{\"name\": \"launch\", \"arguments\": {}}",
            "<|channel|>commentary<|message|>{\"path\": \"a.txt\"}<|end|>",
            "<tools>\n{\"name\": \"bash\", \"parameters\": {\"type\": \"object\"}}\n</tools>",
            "Action: read_file\nAction Input: a.txt",
            "read_file(\"a.txt\")",
            "I will call CALL now.",
            "I'll run `bash(command=\"ls\")`.",
            "Done.\n<tool_response>\nok\n</tool_response>",
            "so<tool_call>CALL</tool_call> and done",
            "Hermes:\n<tool_call>CALL</tool_call>",
            "I'll write out the payload for you:\n```json\nCALL\n```",
            "Let me draft the JSON:\n```json\nCALL\n```",
        ],
    );
}

#[test]
fn talk_code_and_data_are_answers() {
    Given::default().assert(
        "answer",
        &[
            "It parses `<tool_call>` and `CALL`.",
            "It looks for <tool_call> tags, or [TOOL_CALLS].",
            "<tool_call> tags are stripped.",
            "The parser turns <tool_call>CALL</tool_call> into an event.",
            "The format:\n```\n<tool_call>\n```",
            "Let me show you:\n```json\nCALL\n```\nAnd with tags:\n```xml\n<tool_call>CALL</tool_call>\n```",
            "```json\nCALL\n```\nThis is how a call is written.",
            "Hermes models write:\n<tool_call>CALL</tool_call>",
            "Each call goes between tags:\n```\n<tool_call>CALL</tool_call>\n```",
            "Qwen wraps each one.\n```\n<tool_call>CALL</tool_call>\n```",
            "I did not run this:\n<tool_call>CALL</tool_call>",
            "Fixed.\n```python\nglob(pattern=\"*.py\")\n```",
            "I'll leave it at that. It returns Vec<ToolCall>, from glob(\"*.py\") in a.py.",
            "| Hermes | <tool_call>CALL</tool_call> |",
            "{\"name\": \"bash\", \"version\": \"5.2\"}",
            "{\"name\": \"glob\", \"args\": [\"-r\"]}",
            "{\"found\": \"<tool_call>\", \"in\": [CALL]}",
            "Action: none is needed.",
            "See [the guide](docs/guide.md) and Bash(git push *).",
        ],
    );
}

#[test]
fn a_call_that_was_read_or_asked_for_never_runs() {
    for source in [
        "CALL",
        "1|{\n2|  \"arguments\": {\"path\": \"a.txt\"},\n3|  \"name\": \"read_file\"\n4|}",
        "x.md:7:<function=read_file>\nx.md:8:<parameter=path>a.txt</parameter></function>",
        r#"{"text": "{\"name\": \"read_file\",\n \"arguments\": {\"path\": \"a.txt\"}}"}"#,
    ] {
        let given = Given { source, ..Given::default() };
        given.assert("unclear", &["<tool_call>CALL</tool_call>", "I'll do so.\nCALL"]);
        given.assert("answer", &["Here it is.\n<tool_call>CALL</tool_call>", "```\nCALL\n```"]);
    }
    let with_margin = "<function=write_file><parameter=content>\n> a\n</parameter></function>";
    Given { source: with_margin, ..Given::default() }.assert("unclear", &[with_margin]);
    Given { source: "Use read_file on the path a.txt", ..Given::default() }.assert(READ, &["CALL"]);
    Given { request: "Show the call sites", ..Given::default() }.assert(READ, &["```\nCALL\n```"]);
    let asked = Given { request: "What would a tool call for a.txt be?", ..Given::default() };
    asked.assert("answer", &["```json\nCALL\n```"]);
    asked.assert("unclear", &["<tool_call>CALL</tool_call>"]);
    Given { request: "Convert this to Hermes format: read a.txt", ..Given::default() }
        .assert("unclear", &["<tool_call>CALL</tool_call>"]);
}

#[test]
fn json_that_the_schema_asks_for_is_a_report() {
    let with = |schema| Given { schema: Some(schema), ..Given::default() };
    with(json!({"required": ["name", "arguments"]}))
        .assert("answer", &["CALL", "```json\nCALL\n```"]);
    with(json!({"required": ["lines"]})).assert(READ, &["CALL"]);
}

#[test]
fn a_name_is_found_among_tokens_but_not_in_another_namespace() {
    for name in [
        "functions.read_file:0",
        "read_file<|channel|>commentary",
        "read_filecommentary",
        "<|tool_call_begin|> functions.read_file",
        "[TOOL_CALLS]read_file",
        "default_api:read_file",
        " \"read_file\"\n</tool_call",
        "read_file()",
    ] {
        assert_eq!(bare_name(name), Some("read_file"), "{name}");
    }
    assert_eq!(bare_name("github.read_file"), None);
}

/// Returns the reasoning and the answer that are shown when the text comes in pieces of `size` characters.
fn streamed(text: &str, size: usize) -> (String, String) {
    let (mut separator, mut shown) = (Separator::default(), (String::new(), String::new()));
    let mut show = |piece: Piece<'_>| match piece {
        Piece::Reasoning(text) => shown.0 += text,
        Piece::Answer(text) => shown.1 += text,
    };
    for piece in text.chars().collect::<Vec<_>>().chunks(size) {
        separator.push(&String::from_iter(piece), &mut show);
    }
    separator.finish(&mut show);
    shown
}

#[test]
fn reasoning_that_opens_a_reply_is_separated_however_it_is_split() {
    for (text, reasoning, answer) in [
        ("<think>Hm.</think>\n\n42", "Hm.", "42"),
        ("\n<thinking>\n想\n</thinking>42", "想", "42"),
        ("[THINK]Hm.[/THINK]42", "Hm.", "42"),
        ("<seed:think>A</seed:think><think>B</think>42", "AB", "42"),
        ("<think>\n\n</think>\n\n42", "", "42"),
        ("<think>Is `</think>` it?</think>Use `</think>`.", "Is `</think>` it?", "Use `</think>`."),
        ("<think>Hm, and", "Hm, and", ""),
        ("<|channel>thought\nHm.<channel|>42", "Hm.", "42"),
        (
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>42",
            "Hm.",
            "42",
        ),
    ] {
        let whole = separate(text, true).unwrap();
        assert_eq!((whole.reasoning.as_str(), whole.answer.as_str()), (reasoning, answer));
        for size in 1..12 {
            let shown = streamed(text, size);
            assert_eq!((shown.0.trim(), shown.1.as_str()), (reasoning, answer), "{size}");
        }
    }
}

#[test]
fn reasoning_that_only_its_end_shows_is_separated_from_the_whole_reply() {
    for (text, answer) in [
        ("Hm.\n</think>\n\n42", "42"),
        ("hm</think>42", "42"),
        ("It's \"a\".</think>42", "42"),
        ("```\nx\n```</think>42", "42"),
        ("</think>42", "42"),
        ("Hm.\n</think>", ""),
        ("<think> maybe so </think> 42", "42"),
        ("Well.\n<think>Hm.</think>\n42", "Well.\n\n42"),
        ("analysisHm.assistantfinal42", "42"),
        ("<|channel|>final<|message|>42<|return|>", "42"),
    ] {
        assert_eq!(separate(text, true).map(|it| it.answer).as_deref(), Some(answer), "{text}");
    }
    assert_eq!(separate("a</think>b", false), None);
}

#[test]
fn talk_about_the_tags_stays_whole() {
    for text in [
        "Qwen writes between <think> and </think>.",
        "It strips <think>...</think> blocks.",
        "<think> tags hold reasoning.",
        "<think> opens it and </think> closes it.",
        "It ends at </think>",
        "Use `</think>` or \"</think>\" (</think>).",
        "Like so:\n<think>\nHm.\n</think>\n42",
        "Fixed.\n```\n<think>Hm.</think>\n```",
        "Fixed.\n\n    <think>Hm.</think>",
        "{\"tag\": \"a</think>b\"}",
        r#"{"name": "write_file", "arguments": {"content": "s = \"<think>a</think>\""}}"#,
        "[write_file(content='a<think>b</think>c')]",
        "<function=write_file><parameter=content>\na\n</think>\n</parameter></function>",
        " <b>42</b>\n",
    ] {
        assert_eq!(separate(text, true), None, "{text}");
        assert_eq!(streamed(text, 2), (String::new(), text.to_owned()));
    }
}

#[test]
fn no_mixture_of_fragments_panics_or_depends_on_its_split() {
    let others =
        ["<think>", "</think>", "`", "```\n", "\n", " ", "想", "> ", "For example:", "\\u"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..6) {
            let spelling = SPELLINGS[random.usize(..SPELLINGS.len())];
            let (start, end) = (random.usize(..30), random.usize(..150));
            text += others[random.usize(..others.len())];
            text.extend(spelling.chars().take(end).skip(start.saturating_sub(15)));
        }
        Given::default().read(&text);
        separate(&text, true);
        assert_eq!(streamed(&text, 1), streamed(&text, 1_000), "{text:?}");
    }
    assert_eq!(Given::default().read(&"[{\"a\":".repeat(2_000)), "answer");
}

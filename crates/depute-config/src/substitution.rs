//! Fills in `$ARGUMENTS` and the other placeholders of a skill's body.

/// Fills in the arguments and `variables` in one pass, so that nothing in an argument is itself
/// filled in. Arguments that the body has no place for are added at its end.
pub(crate) fn substitute(
    body: &str,
    arguments: &str,
    names: &[String],
    variables: &[(&str, &str)],
) -> String {
    let words = split(arguments);
    let word = |index: &str| words.get(index.parse::<usize>().ok()?).map(String::as_str);
    let (mut filled, mut rest, mut placed) = (String::new(), body, false);
    while let Some((before, after)) = rest.split_once('$') {
        filled += before;
        let (name, tail) = after.split_at(
            after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()),
        );
        let variable = variables.iter().find_map(|(name, value)| {
            Some((*value, after.strip_prefix('{')?.strip_prefix(name)?.strip_prefix('}')?))
        });
        let argument =
            if name == "ARGUMENTS" {
                let index = tail.strip_prefix('[').and_then(|tail| {
                    let (digits, tail) = tail.split_at(tail.find(|c: char| !c.is_ascii_digit())?);
                    Some((digits, tail.strip_prefix(']')?))
                });
                Some(index.map_or((arguments, tail), |(index, tail)| {
                    (word(index).unwrap_or_default(), tail)
                }))
            } else if let Some(index) = names.iter().position(|known| known == name) {
                Some((words.get(index).map_or("", String::as_str), tail))
            } else {
                // Without such an argument, `$5` is a price or a part of a script.
                word(name).map(|word| (word, tail))
            };
        placed |= argument.is_some();
        let (value, tail) = argument.or(variable).unwrap_or(("$", after));
        filled += value;
        rest = tail;
    }
    filled += rest;
    if placed || arguments.is_empty() {
        filled
    } else {
        format!("{filled}\n\nArguments: {arguments}")
    }
}

/// Splits as a shell does, but `#` and `\` stay ordinary characters, as in `#12` or a regex. Text with
/// an unpaired quote, such as "don't", is split at spaces.
fn split(arguments: &str) -> Vec<String> {
    let Some(words) = shlex::split(&arguments.replace('#', "\0").replace('\\', "\x01")) else {
        return arguments.split_whitespace().map(str::to_owned).collect();
    };
    words.iter().map(|word| word.replace('\0', "#").replace('\x01', "\\")).collect()
}

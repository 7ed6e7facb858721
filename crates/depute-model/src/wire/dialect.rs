//! How servers differ within a protocol. A dialect is first guessed from names, then learnt from rejections.

use super::chat::Template;
use super::effort::Efforts;
use crate::{Api, Request, pictures};

/// A lower limit would cut off most tool calls.
const MIN_OUTPUT_LIMIT: u64 = 512;
const OUTPUT_LIMIT: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "maxoutputtokens",
    "maxtokens",
    "maximum tokens you requested",
];
/// These say that a model takes no pictures at all, and not that one picture is bad.
const NO_PICTURES: &[&str] = &[
    "not support image input",
    "not support images",
    "not support vision",
    "not support multimodal",
    "that support image input",
    "image input is not supported",
    "image_url is only supported",
    "unknown variant `image_url`",
    "not a multimodal model",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    pub api: Api,
    pub images: bool,
    pub ids: Ids,
    pub echo: Echo,
    /// The generation of a Claude model, as (major, minor).
    pub claude: Option<(u32, u32)>,
    /// Whether the model takes reasoning options.
    pub reasons: bool,
    efforts: Efforts,
    /// The longest reply that the server lets a request ask for, as far as is known.
    pub max_output: u64,
    pub stream: bool,
    /// Whether to ask for a summary of the reasoning. Without it, long thought looks like a stall.
    pub reasoning_summary: bool,
    /// Whether to ask for arguments as they are written. Otherwise a long file looks like a stall.
    pub eager_arguments: bool,
    /// Whether a reply with only calls is sent back with no `content` rather than an empty one.
    pub omit_empty_content: bool,
    /// Whether the model takes tools on Chat Completions only with reasoning off.
    tools_exclude_reasoning: bool,
    pub max_completion_tokens: bool,
    pub stream_options: bool,
    pub tool_choice: bool,
    pub cache_key: bool,
    /// Whether every call needs a thought signature.
    pub signed_calls: bool,
    /// Whether to have the server drop thinking that no longer fits the history, rather than reject it.
    pub drop_unbound_thinking: bool,
    pub openrouter: bool,
    pub(super) template: Template,
    /// Whether the server takes the option that asks for one call at a time.
    one_call_option: bool,
    /// Whether the body names the protocol's version in place of the model.
    pub vertex: bool,
}

/// What a server demands of call ids.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ids {
    /// The model needs to see its own ids, even repeated ones.
    Untouched,
    /// An id has at most 40 bytes, and may repeat across turns.
    Short,
    /// An id has up to 64 letters, digits, `_` and `-`, and is unique in the request.
    Unique,
    /// An id has nine letters and digits, and is unique in the request.
    Nine,
}

/// When reasoning text goes back to the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Echo {
    Never,
    AsReceived,
    Always,
}

impl Dialect {
    pub fn of(api: Api, host: &str, model: &str, images: bool) -> Self {
        let model = model.to_ascii_lowercase();
        let openai = host == "api.openai.com" || host.ends_with(".openai.azure.com");
        let (openrouter, mistral) = (host == "openrouter.ai", host.ends_with("mistral.ai"));
        // These two refuse fields that they do not know, whichever model they serve.
        let strict = mistral || host == "api.groq.com";
        let mistral = mistral
            || ["mistral", "ministral", "mixtral", "codestral", "devstral", "magistral"]
                .iter()
                .any(|name| model.contains(name));
        let kimi = model.contains("kimi") || host.contains("moonshot") || host == "api.kimi.com";
        let zai = host == "api.z.ai" || host.ends_with(".bigmodel.cn");
        let gpt = model
            .strip_prefix("gpt-")
            .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            .and_then(version);
        let o_series = model
            .strip_prefix('o')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        Self {
            api,
            images,
            ids: match api {
                Api::OpenaiChat if kimi => Ids::Untouched,
                Api::OpenaiChat if mistral => Ids::Nine,
                Api::OpenaiChat => Ids::Short,
                _ => Ids::Unique,
            },
            echo: if !openrouter
                && !strict
                && (kimi || model.contains("deepseek") || host.contains("deepseek"))
            {
                Echo::Always
            } else {
                Echo::AsReceived
            },
            claude: claude_version(&model),
            reasons: gpt.is_none_or(|version| version >= (5, 0)),
            efforts: Efforts::of(&model, zai),
            max_output: u64::MAX,
            stream: true,
            reasoning_summary: openai,
            eager_arguments: match api {
                Api::Anthropic => host == "api.anthropic.com",
                _ => zai,
            },
            omit_empty_content: kimi,
            tools_exclude_reasoning: gpt >= Some((5, 4)),
            max_completion_tokens: openai || o_series || gpt >= Some((5, 0)),
            stream_options: !strict,
            tool_choice: true,
            cache_key: openai || api == Api::OpenaiResponses,
            signed_calls: !openrouter && model.contains("gemini"),
            drop_unbound_thinking: false,
            openrouter,
            template: Template::new(mistral),
            one_call_option: true,
            vertex: host == "aiplatform.googleapis.com",
        }
    }

    /// The nearest effort that the model knows. `None` leaves the choice to the server.
    pub fn effort<'a>(&self, request: &Request<'a>) -> Option<&'a str> {
        let must_be_off = self.api == Api::OpenaiChat
            && self.tools_exclude_reasoning
            && !request.tools.is_empty()
            && self.efforts.nearest("none") == Some("none");
        if must_be_off {
            return Some("none");
        }
        self.efforts.nearest(request.effort.filter(|_| self.reasons)?)
    }

    pub fn asks_for_one_call(&self, request: &Request<'_>) -> bool {
        self.one_call_option
            && request.one_call
            && !request.forbid_calls
            && !request.tools.is_empty()
    }

    /// Changes whatever `message` objects to. Returns whether anything changed.
    pub fn adapt(&mut self, message: &str, request: &Request<'_>) -> bool {
        let before = *self;
        let message = message.to_lowercase();
        let says = |phrase: &str| message.contains(phrase);
        let unknown = ["unsupported", "not support", "unknown", "unrecognized", "not permitted"]
            .into_iter()
            .any(says);
        if self.api == Api::OpenaiChat && self.template.adapt(&message) {
            return true;
        }
        if says("with length 9") || says("with a length of 9") {
            self.ids = Ids::Nine;
        } else if says("bound to a different conversation") {
            self.drop_unbound_thinking = true;
        } else if says("max_completion_tokens") && unknown {
            self.max_completion_tokens = says("max_tokens");
        } else if OUTPUT_LIMIT.iter().copied().any(says) {
            self.max_output = lower_limit(&message, request).unwrap_or(self.max_output);
        } else if says("stream_options") {
            self.stream_options = false;
        } else if says("prompt_cache_key") {
            self.cache_key = false;
        } else if says("tool_choice") && request.forbid_calls {
            self.tool_choice = false;
        } else if says("thought_signature") {
            self.signed_calls = true;
        } else if says("function tools with reasoning") {
            self.tools_exclude_reasoning = true;
        } else if says("reasoning_content") {
            self.echo = if unknown { Echo::Never } else { Echo::Always };
        } else if says("reasoning summar") || says("reasoning.summary") {
            self.reasoning_summary = false;
        } else if says("eager_input_streaming") || says("tool_stream") {
            self.eager_arguments = false;
        } else if says("does not support thinking") {
            self.reasons = false;
        } else if (says("effort") || says("reasoning value") || says("thinking level"))
            && let Some(effort) = self.effort(request)
        {
            self.efforts.reject(effort, &message);
        } else if NO_PICTURES.iter().copied().any(says) && has_images(request) {
            self.images = false;
        } else if says("verified to stream")
            || (unknown && words(&message).any(|word| word == "stream" || word == "streaming"))
        {
            self.stream = false;
        } else if self.asks_for_one_call(request) {
            // Not every server names the field that it does not know, and the stream can be ended without it.
            self.one_call_option = false;
        }
        *self != before
    }
}

/// The output limit that `message` states, or else half of the one that it rejects.
fn lower_limit(message: &str, request: &Request<'_>) -> Option<u64> {
    let asked = request.max_output_tokens;
    let numbers = words(message).filter_map(|word| word.parse::<u64>().ok());
    let stated = numbers
        .map(|number| number.saturating_sub(message.contains("exclusive").into()))
        .filter(|number| (MIN_OUTPUT_LIMIT..asked.saturating_sub(1)).contains(number));
    stated.max().or(Some(asked / 2)).filter(|limit| *limit >= MIN_OUTPUT_LIMIT)
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
}

fn has_images(request: &Request<'_>) -> bool {
    request.messages.iter().any(|message| !pictures::images(message).is_empty())
}

/// The shortest prefix that Anthropic caches for a model.
pub(crate) fn min_cached_tokens(model: &str) -> u64 {
    match claude_version(model) {
        Some(version) if version >= (5, 5) => 512,
        Some((4, 5 | 6)) if !model.contains("sonnet") => 4_096,
        Some((4, 7)) => 2_048,
        _ => 1_024,
    }
}

fn claude_version(model: &str) -> Option<(u32, u32)> {
    version(model.split_once("claude-")?.1)
}

/// Reads the version from a name such as `opus-4-5-20251101` or `5.4-mini`. A date is not a version.
pub(super) fn version(name: &str) -> Option<(u32, u32)> {
    let parts = name.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let mut numbers = parts.take_while(|part| part.len() <= 2).filter_map(|part| part.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

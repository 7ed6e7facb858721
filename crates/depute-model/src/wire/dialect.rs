//! How servers differ within a protocol. A dialect is first guessed from names, then learnt from rejections.

use crate::{Api, Message, Request};

const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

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
    /// Whether the model knows only the efforts `low`, `high` and `max`.
    three_efforts: bool,
    /// A bit for each of [`EFFORTS`] that the server has rejected, and the next bit for any other word.
    rejected_efforts: u8,
    /// Whether to ask for a summary of the reasoning. Without it, long thought looks like a stall.
    pub reasoning_summary: bool,
    /// Whether to ask for arguments as they are written. Otherwise a long file looks like a stall.
    pub eager_arguments: bool,
    /// Whether a reply with only calls is sent back with no `content` rather than an empty one.
    pub omit_empty_content: bool,
    /// Whether the model takes tools on Chat Completions only with reasoning off.
    pub tools_exclude_reasoning: bool,
    pub max_completion_tokens: bool,
    pub stream_options: bool,
    pub tool_choice: bool,
    pub cache_key: bool,
    /// Whether every call needs a thought signature.
    pub signed_calls: bool,
    /// Whether to have the server drop thinking that no longer fits the history, rather than reject it.
    pub drop_unbound_thinking: bool,
    pub openrouter: bool,
    pub mistral: bool,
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
        let mistral = mistral
            || ["mistral-", "ministral-", "codestral-", "devstral-", "magistral-"]
                .iter()
                .any(|name| model.starts_with(name));
        let kimi = model.contains("kimi") || host.contains("moonshot");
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
                && (kimi || model.contains("deepseek") || host.contains("deepseek"))
            {
                Echo::Always
            } else {
                Echo::AsReceived
            },
            claude: claude_version(&model),
            reasons: gpt.is_none_or(|version| version >= (5, 0)),
            three_efforts: zai && model.strip_prefix("glm-").and_then(version) >= Some((5, 3)),
            rejected_efforts: 0,
            reasoning_summary: openai,
            eager_arguments: match api {
                Api::Anthropic => host == "api.anthropic.com",
                _ => zai,
            },
            omit_empty_content: kimi,
            tools_exclude_reasoning: gpt >= Some((5, 4)),
            max_completion_tokens: openai || o_series || gpt >= Some((5, 0)),
            stream_options: true,
            tool_choice: true,
            cache_key: openai || api == Api::OpenaiResponses,
            signed_calls: !openrouter && model.contains("gemini"),
            drop_unbound_thinking: false,
            openrouter,
            mistral,
        }
    }

    /// The nearest effort that the model knows. `None` leaves the choice to the server.
    pub fn effort<'a>(&self, request: &Request<'a>) -> Option<&'a str> {
        let wanted = request.effort.filter(|_| self.reasons)?;
        let known = match wanted {
            "none" | "minimal" if self.three_efforts => "low",
            "medium" if self.three_efforts => "high",
            "xhigh" if self.three_efforts => "max",
            _ => wanted,
        };
        (self.rejected_efforts & effort_bit(known) == 0).then_some(known)
    }

    /// Changes whatever `message` objects to. Returns whether anything changed.
    pub fn adapt(&mut self, message: &str, request: &Request<'_>) -> bool {
        let before = *self;
        let message = message.to_lowercase();
        let says = |phrase: &str| message.contains(phrase);
        let unknown = ["unsupported", "not support", "unknown", "unrecognized", "not permitted"]
            .into_iter()
            .any(says);
        if says("bound to a different conversation") {
            self.drop_unbound_thinking = true;
        } else if says("max_completion_tokens") && unknown {
            self.max_completion_tokens = says("max_tokens");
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
        } else if says("effort")
            && let Some(effort) = self.effort(request)
        {
            self.rejected_efforts |= effort_bit(effort);
        } else if (says("image") || says("vision") || says("multimodal")) && has_images(request) {
            // Whatever is wrong with the image, keeping it would fail every later request too.
            self.images = false;
        }
        *self != before
    }
}

fn effort_bit(effort: &str) -> u8 {
    1 << EFFORTS.iter().position(|known| *known == effort).unwrap_or(EFFORTS.len())
}

fn has_images(request: &Request<'_>) -> bool {
    request.messages.iter().any(|message| match &**message {
        Message::User(content) => !content.images.is_empty(),
        Message::Tool(result) => !result.content.images.is_empty(),
        Message::Assistant(_) => false,
    })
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
fn version(name: &str) -> Option<(u32, u32)> {
    let parts = name.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let mut numbers = parts.take_while(|part| part.len() <= 2).filter_map(|part| part.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

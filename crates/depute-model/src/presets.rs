//! The providers that work without configuration, in the order in which they are tried.

use crate::Api;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// The variables that may hold the key. The first is the usual one.
    pub key_variables: &'static [&'static str],
    /// The variables that change the address, and so where the key goes. Take them only from trusted sources.
    pub url_variables: &'static [&'static str],
    /// The default model. A local server has none, and is asked for its list.
    pub default_model: Option<&'static str>,
    /// Whether this is a server on this machine, which needs no key.
    pub local: bool,
    /// What `haiku`, `sonnet`, `opus` and `fable` mean here.
    pub(crate) tiers: Option<[&'static str; 4]>,
    /// The prefixes of the names of the provider's own models.
    pub(crate) families: &'static [&'static str],
}

const fn local(
    name: &'static str,
    base_url: &'static str,
    key_variables: &'static [&'static str],
    url_variables: &'static [&'static str],
) -> Preset {
    Preset {
        name,
        api: Api::OpenaiChat,
        base_url,
        key_variables,
        url_variables,
        default_model: None,
        local: true,
        tiers: None,
        families: &[],
    }
}

pub const PRESETS: &[Preset] = &[
    Preset {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com",
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        url_variables: &["ANTHROPIC_BASE_URL"],
        default_model: Some("claude-sonnet-5-5"),
        local: false,
        tiers: Some([
            "claude-haiku-5-5",
            "claude-sonnet-5-5",
            "claude-opus-5-5",
            "claude-fable-5-2",
        ]),
        families: &["claude-"],
    },
    Preset {
        name: "openai",
        api: Api::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        key_variables: &["OPENAI_API_KEY"],
        url_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        default_model: Some("gpt-6.2-sol"),
        local: false,
        tiers: Some(["gpt-6-luna", "gpt-6.2-sol", "gpt-6.2-sol", "gpt-6.2-astra"]),
        families: &["gpt-", "o1", "o3", "o4"],
    },
    Preset {
        name: "deepseek",
        api: Api::OpenaiChat,
        base_url: "https://api.deepseek.com/v1",
        key_variables: &["DEEPSEEK_API_KEY"],
        url_variables: &["DEEPSEEK_BASE_URL"],
        default_model: Some("deepseek-v4-pro"),
        local: false,
        tiers: Some(["deepseek-v4-flash", "deepseek-v4-pro", "deepseek-v4-pro", "deepseek-v4-pro"]),
        families: &["deepseek-"],
    },
    Preset {
        name: "qwen",
        api: Api::OpenaiChat,
        base_url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_variables: &["DASHSCOPE_API_KEY", "QWEN_API_KEY"],
        url_variables: &["DASHSCOPE_BASE_URL", "QWEN_BASE_URL"],
        default_model: Some("qwen3.8-max"),
        local: false,
        tiers: Some(["qwen3.8-flash", "qwen3.8-max", "qwen3.8-max", "qwen3.8-max"]),
        families: &["qwen"],
    },
    Preset {
        name: "kimi",
        api: Api::OpenaiChat,
        base_url: "https://api.moonshot.ai/v1",
        key_variables: &["MOONSHOT_API_KEY", "KIMI_API_KEY"],
        url_variables: &["MOONSHOT_BASE_URL", "KIMI_BASE_URL"],
        default_model: Some("kimi-k3.1-pro"),
        local: false,
        tiers: None,
        families: &["kimi-"],
    },
    Preset {
        name: "glm",
        api: Api::OpenaiChat,
        base_url: "https://api.z.ai/api/paas/v4",
        key_variables: &["ZAI_API_KEY", "GLM_API_KEY"],
        url_variables: &["ZAI_BASE_URL", "GLM_BASE_URL"],
        default_model: Some("glm-5.3"),
        local: false,
        tiers: Some(["glm-5.3-flash", "glm-5.3", "glm-5.3", "glm-5.3"]),
        families: &["glm-"],
    },
    Preset {
        name: "gemini",
        api: Api::OpenaiChat,
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables: &["GEMINI_API_KEY"],
        url_variables: &["GEMINI_BASE_URL"],
        default_model: Some("gemini-3.8-flash"),
        local: false,
        tiers: Some([
            "gemini-3.5-flash-lite",
            "gemini-3.8-flash",
            "gemini-3.8-flash",
            "gemini-3.8-flash",
        ]),
        families: &["gemini-"],
    },
    Preset {
        name: "openrouter",
        api: Api::OpenaiChat,
        base_url: "https://openrouter.ai/api/v1",
        key_variables: &["OPENROUTER_API_KEY"],
        url_variables: &["OPENROUTER_BASE_URL"],
        default_model: Some("anthropic/claude-sonnet-5.5"),
        local: false,
        tiers: Some([
            "anthropic/claude-haiku-5.5",
            "anthropic/claude-sonnet-5.5",
            "anthropic/claude-opus-5.5",
            "anthropic/claude-fable-5.2",
        ]),
        families: &["anthropic/"],
    },
    local(
        "ollama",
        "http://127.0.0.1:11434",
        &["OLLAMA_API_KEY"],
        &["OLLAMA_BASE_URL", "OLLAMA_HOST"],
    ),
    local("llamacpp", "http://127.0.0.1:8080", &["LLAMACPP_API_KEY"], &["LLAMACPP_BASE_URL"]),
    local("vllm", "http://127.0.0.1:8000", &["VLLM_API_KEY"], &["VLLM_BASE_URL"]),
    local("lmstudio", "http://127.0.0.1:1234", &["LMSTUDIO_API_KEY"], &["LMSTUDIO_BASE_URL"]),
];

impl Preset {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    pub(crate) fn makes(&self, model: &str) -> bool {
        // A tag such as `:8b` marks a local copy.
        self.families.iter().any(|family| model.starts_with(family)) && !model.contains(':')
    }
}

//! Converts an MCP result to the text and images that a model gets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use depute_agent::Output;
use depute_model::{Content, Image, Model};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::picture;

const MAX_IMAGES: usize = 8;

pub(super) fn output(result: CallToolResult, model: &Model) -> Output {
    let mut images = Vec::new();
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let mut parts: Vec<_> =
        result.content.into_iter().map(|block| text_of(block, model, &mut images)).collect();
    // A server that sends both text and structured content says the same thing twice.
    parts.extend(result.structured_content.filter(|_| !has_text).map(|value| value.to_string()));
    let text = parts.join("\n");
    let text = if text.trim().is_empty() { "(no output)".to_owned() } else { text };
    Output {
        content: Content { text, images },
        is_error: result.is_error == Some(true),
        ..Output::default()
    }
}

fn text_of(block: ContentBlock, model: &Model, images: &mut Vec<Image>) -> String {
    match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(image) => attach(&image.data, model, images),
        ContentBlock::ResourceLink(link) => format!("[resource {}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { mime_type: Some(kind), blob, .. }
                if kind.starts_with("image/") =>
            {
                attach(&blob, model, images)
            }
            _ => "[a binary resource, left out]".to_owned(),
        },
        _ => "[audio or other media, left out]".to_owned(),
    }
}

fn attach(base64: &str, model: &Model, images: &mut Vec<Image>) -> String {
    if images.len() == MAX_IMAGES {
        return format!("[an image, left out: a result may hold {MAX_IMAGES}]");
    }
    let bytes = STANDARD.decode(base64.split_ascii_whitespace().collect::<String>());
    match picture::for_model(bytes.unwrap_or_default(), model) {
        Ok(image) => {
            images.push(image);
            format!("[image {}]", images.len())
        }
        Err(cause) => format!("[an image, left out: {cause}]"),
    }
}

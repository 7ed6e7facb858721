//! Pictures that arrive from a server rather than from a file.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use depute_files::Picture;
use depute_model::{Image, Model};

pub(crate) fn encoded(picture: Picture) -> Image {
    Image { media_type: picture.media_type.to_owned(), base64: STANDARD.encode(picture.bytes) }
}

/// Checks and encodes an image for `model`. One bad image would make the provider refuse every later request.
pub(crate) fn for_model(bytes: Vec<u8>, model: &Model) -> Result<Image, String> {
    if !model.takes_images() {
        return Err(format!("{} takes no images", model.name()));
    }
    let picture = Picture::new(bytes).ok_or("it is not a PNG, JPEG, GIF or WebP under 3.75 MiB")?;
    Ok(encoded(picture))
}

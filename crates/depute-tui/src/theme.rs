//! The UI's colours, which come from the terminal's own palette and keep its background.

use std::collections::BTreeMap;

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const CHOSEN: Style = ACCENT.add_modifier(Modifier::BOLD);
pub const AGENT: Style = PLAIN.fg(Color::Magenta);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const CAUTION: Style = PLAIN.fg(Color::Yellow);
pub const WARNING: Style = CAUTION.add_modifier(Modifier::BOLD);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Theme {
    Dark,
    Light,
    NoColour,
}

impl Theme {
    /// `setting` is the configuration's `theme`. Without that, `COLORFGBG` may give the terminal's background.
    pub fn choose(setting: Option<&str>, env: &BTreeMap<String, String>) -> Self {
        let value = |name| env.get(name).map_or("", String::as_str);
        let background = value("COLORFGBG").rsplit(';').next();
        match setting.unwrap_or_default() {
            _ if !value("NO_COLOR").is_empty() => Self::NoColour,
            "light" => Self::Light,
            "dark" => Self::Dark,
            _ if matches!(background, Some("7" | "15")) => Self::Light,
            _ => Self::Dark,
        }
    }

    /// Recolours a finished frame, so that nothing that draws needs to know the theme.
    pub fn apply(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            cell.fg = match (self, cell.fg) {
                (Self::NoColour, _) => Color::Reset,
                // These three colours are too pale on white in most palettes.
                (Self::Light, Color::Yellow) => Color::Indexed(130),
                (Self::Light, Color::Cyan) => Color::Indexed(25),
                (Self::Light, Color::Green) => Color::Indexed(28),
                (_, colour) => colour,
            };
        }
    }
}

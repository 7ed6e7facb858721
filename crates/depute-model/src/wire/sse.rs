//! Server-sent events, split on bytes so that a chunk may end anywhere.

#[derive(Default)]
pub(super) struct Splitter {
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    data: Vec<u8>,
    after_cr: bool,
}

impl Splitter {
    /// Passes `on_data` the first line of data in an event and, if that is declined, all the data and `true`.
    ///
    /// The early call copes with servers that leave out the blank line between events.
    pub fn feed<E>(
        &mut self,
        mut bytes: &[u8],
        on_data: &mut impl FnMut(&[u8], bool) -> Result<bool, E>,
    ) -> Result<(), E> {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                self.partial.extend_from_slice(bytes);
                break;
            };
            self.after_cr = bytes[end] == b'\r';
            self.partial.extend_from_slice(&bytes[..end]);
            bytes = &bytes[end + 1..];

            let line = self.partial.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&self.partial);
            if let Some(data) = line.strip_prefix(b"data:").or_else(|| line.strip_prefix(b"error:"))
            {
                let is_first_line = self.data.is_empty();
                self.data.extend_from_slice(data.trim_ascii());
                if is_first_line && !self.data.is_empty() && on_data(&self.data, false)? {
                    self.data.clear();
                }
            } else if line.is_empty() && !self.data.is_empty() {
                on_data(&self.data, true)?;
                self.data.clear();
            }
            self.partial.clear();
        }
        Ok(())
    }
}

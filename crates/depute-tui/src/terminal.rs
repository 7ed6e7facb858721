//! Takes the terminal over, and gives it back whatever happens.

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use crossterm::event::{Event, EventStream, KeyEventKind};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use futures::{FutureExt, StreamExt};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::theme::Theme;

/// Turns on the alternate screen, bracketed paste, the mouse, and keys that tell Shift+Enter from Enter.
const ENTER: &str = "\x1b[?1049h\x1b[2J\x1b[?2004h\x1b[?1000h\x1b[?1006h\x1b[>1u";
const LEAVE: &str =
    "\x1b[?2026l\x1b[<u\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[0m\x1b[?1049l\x1b[?25h";
/// Between these, a terminal shows no half-drawn frame.
const BEGIN_FRAME: &str = "\x1b[?2026h";
const END_FRAME: &str = "\x1b[?2026l";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    /// This is never dropped: its destructor prints to stderr, which panics once the terminal has hung up.
    screen: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    /// The keyboard's events, or `None` while another program may read the keyboard.
    events: Option<UnboundedReceiver<Event>>,
    interrupt: Signal,
    endings: [Signal; 3],
    theme: Theme,
    has_ended: bool,
}

impl Terminal {
    pub fn take(theme: Theme) -> io::Result<Self> {
        let (earlier_hook, ui_thread) = (std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            // A panic on another thread ends one agent, whose report says so, and the UI goes on.
            if std::thread::current().id() == ui_thread {
                leave();
                earlier_hook(panic);
            }
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let terminal = Self {
            screen: ManuallyDrop::new(ratatui::Terminal::new(backend)?),
            events: None,
            interrupt: signal(SignalKind::interrupt())?,
            endings: [
                signal(SignalKind::terminate())?,
                signal(SignalKind::hangup())?,
                signal(SignalKind::quit())?,
            ],
            theme,
            has_ended: false,
        };
        enter()?;
        Ok(terminal)
    }

    /// Returns the user's next input, or `None` after a signal or a hang-up, when the UI must end.
    pub async fn event(&mut self) -> Option<Event> {
        let events = self.events.get_or_insert_with(read_events);
        let [terminate, hang_up, quit] = &mut self.endings;
        while !self.has_ended {
            let event = tokio::select! {
                event = events.recv() => event,
                _ = self.interrupt.recv() => None,
                _ = terminate.recv() => None,
                _ = hang_up.recv() => None,
                _ = quit.recv() => None,
            };
            match event {
                Some(Event::Key(key)) if key.kind == KeyEventKind::Release => {}
                Some(event) => return Some(event),
                None => self.has_ended = true,
            }
        }
        None
    }

    /// Returns whether a signal or a hang-up has come.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        if !IS_TAKEN.load(Ordering::SeqCst) {
            return Err(io::Error::other("a part of depute panicked"));
        }
        self.screen.backend_mut().write_all(BEGIN_FRAME.as_bytes())?;
        self.screen.draw(|frame| {
            draw(frame);
            self.theme.apply(frame.buffer_mut());
        })?;
        send(END_FRAME)
    }

    /// Makes the next frame draw every cell.
    pub fn repaint(&mut self) -> io::Result<()> {
        let size = self.screen.size()?;
        self.screen.resize(size.into())
    }

    /// Gives the terminal back for as long as `work` takes. Returns `None` if a signal ends depute first.
    pub async fn release_during<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> io::Result<Option<T>> {
        self.events = None;
        leave();
        let [terminate, hang_up, _] = &mut self.endings;
        let outcome = tokio::select! {
            outcome = work => Some(outcome),
            _ = terminate.recv() => None,
            _ = hang_up.recv() => None,
        };
        self.has_ended |= outcome.is_none();
        // A Ctrl-C in the meantime was meant for the other program.
        self.interrupt.recv().now_or_never();
        enter()?;
        self.repaint()?;
        Ok(outcome)
    }

    pub fn ring(&self) -> io::Result<()> {
        send("\x07")
    }

    /// Asks the terminal to put `text` on the clipboard, which works over SSH too.
    pub fn copy(&self, text: &str) -> io::Result<()> {
        send(&format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(text)))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        leave();
    }
}

/// Reads until the receiver is dropped. This needs its own thread, because crossterm never returns from reading a
/// terminal that has hung up, and the session must still be closed.
fn read_events() -> UnboundedReceiver<Event> {
    let ((sender, receiver), runtime) = (unbounded_channel(), tokio::runtime::Handle::current());
    std::thread::spawn(move || {
        runtime.block_on(async {
            let mut events = std::pin::pin!(EventStream::new().take_until(sender.closed()));
            while let Some(Ok(event)) = events.next().await {
                let _ = sender.send(event);
            }
        });
    });
    receiver
}

fn enter() -> io::Result<()> {
    enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    send(ENTER)
}

/// Restores the terminal. Errors are ignored, since they mean that the terminal is gone.
fn leave() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = send(LEAVE);
        let _ = disable_raw_mode();
    }
}

pub fn send(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

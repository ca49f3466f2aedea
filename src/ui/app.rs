//! The state, what is derived from it, and the effects at the edge.

use std::time::Duration;

use leptos::prelude::*;

use super::browser::{address, embed, screen};
use crate::answer::Answer;
use crate::link::{self, Key, State, Theme};
use crate::report::Report;
use crate::scenario::estimate;

/// Safari throws if the address is rewritten more often than this.
const SETTLE: Duration = Duration::from_millis(350);

#[derive(Clone, Copy)]
pub struct App {
    current: RwSignal<Current>,
    pub answer: Memo<Result<Answer, String>>,
    /// Fires once the input has been still for a moment. What nobody watches during a drag, such
    /// as the tables for screen readers, waits for it.
    pub settled: Trigger,
    pub is_dark: Memo<bool>,
    /// Fires when the page's size or pixel ratio changes.
    pub resized: Trigger,
}

struct Current {
    state: State,
    /// What the link that was opened could not give. They last until the first edit.
    link_notices: Vec<String>,
    /// Whether the address still holds this state.
    is_in_address: bool,
}

impl App {
    pub fn start() -> Self {
        let current = RwSignal::new(Current::of(&address::read(), true));
        let system_dark = screen::prefers_dark();
        let app = Self {
            current,
            answer: derived(move || current.with(|current| Answer::new(&current.state.scenario))),
            settled: Trigger::new(),
            is_dark: Memo::new(move |_| match current.read().state.theme {
                Theme::Auto => system_dark.get(),
                theme => theme == Theme::Dark,
            }),
            resized: Trigger::new(),
        };
        app.connect();
        app
    }

    fn connect(self) {
        address::on_change(move || self.current.set(Current::of(&address::read(), true)));
        screen::on_resize(move || self.resized.notify());
        Effect::new(move || screen::show_dark(self.is_dark.get()));

        let mut settle = debounce(SETTLE, move |()| {
            self.settled.notify();
            if !self.current.read_untracked().is_in_address {
                address::write(&untrack(|| self.link()));
            }
        });
        Effect::new(move || {
            self.current.track();
            settle(());
        });

        if let Some(host) = embed::Host::find() {
            host.on_set(move |link| self.current.set(Current::of(link, false)));
            host.report_height();
            Effect::new(move || host.send_report(&self.report().json()));
        }
    }

    /// Reads the state, and subscribes to it.
    pub fn state<T>(self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.current.read().state)
    }

    /// Reads the answer, where there is one, and subscribes to it.
    pub fn answered<T: Default>(self, read: impl FnOnce(&Answer, &State) -> T) -> T {
        self.state(|state| {
            self.answer.read().as_ref().map(|answer| read(answer, state)).unwrap_or_default()
        })
    }

    pub fn link_notices(self) -> Vec<String> {
        self.current.read().link_notices.clone()
    }

    pub fn link(self) -> String {
        self.state(link::encode)
    }

    pub fn report(self) -> Report {
        self.state(|state| Report::new(state, self.link_notices(), &estimate(&state.scenario)))
    }

    /// The value of a link's key.
    pub fn value(self, key: &str) -> String {
        self.state(|state| Key::named(key)?.get(state)).unwrap_or_default()
    }

    /// Sets a link's key. On an error, which names the cause, nothing changes.
    pub fn set(self, key: &str, text: &str) -> Result<(), String> {
        let mut state = self.current.read_untracked().state.clone();
        Key::named(key).map_or(Ok(()), |key| key.set(&mut state, text))?;
        self.edit(|old| *old = state);
        Ok(())
    }

    pub fn edit(self, change: impl FnOnce(&mut State)) {
        self.current.update(|current| {
            change(&mut current.state);
            current.link_notices.clear();
            current.is_in_address = false;
        });
    }
}

impl Current {
    fn of(link: &str, is_in_address: bool) -> Self {
        let (state, link_notices) = link::decode(link);
        Self { state, link_notices, is_in_address }
    }
}

/// A memo of something that is not worth comparing with its last value.
pub fn derived<T: Send + Sync + 'static>(
    compute: impl Fn() -> T + Send + Sync + 'static,
) -> Memo<T> {
    Memo::new_with_compare(move |_| compute(), |_, _| true)
}

//! The state, what is derived from it, and the effects at the edge.

use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;

use super::browser::{address, embed, screen};
use super::element::effect;
use crate::answer::Answer;
use crate::link::{self, Key, State, Theme};
use crate::report::Report;
use crate::scenario::estimate;

/// Safari throws if the address is rewritten more often than this.
const SETTLE: Duration = Duration::from_millis(350);

#[derive(Clone, Copy)]
pub struct App {
    current: RwSignal<Current>,
    answer: Memo<Arc<Result<Answer, String>>>,
    /// Fires once the input has been still for a moment. What nobody watches during a drag, such
    /// as the tables for screen readers, waits for it.
    pub settled: Trigger,
    pub is_dark: Memo<bool>,
    /// Fires when the page's size or pixel ratio changes.
    pub resized: Trigger,
}

#[derive(Clone)]
struct Current {
    state: Arc<State>,
    /// What the link that was opened could not give. They last until the first edit.
    link_notices: Vec<String>,
    /// Whether the address still holds this state.
    is_in_address: bool,
}

impl App {
    pub fn start() -> Self {
        let current = RwSignal::new(Current::of(&address::read(), true));
        let system_dark = screen::prefers_dark();
        let answer = move |_: Option<&_>| Arc::new(Answer::new(&current.read().state.scenario));
        let app = Self {
            current,
            answer: Memo::new_with_compare(answer, |_, _| true),
            settled: Trigger::new(),
            is_dark: flag(move || match current.read().state.theme {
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
        effect(move || screen::show_dark(self.is_dark.get()));

        let mut settle = debounce(SETTLE, move |()| {
            self.settled.notify();
            if !self.current.read().is_in_address {
                address::write(&link::encode(&self.state()));
            }
        });
        effect(move || {
            self.current.track();
            settle(());
        });

        if let Some(host) = embed::Host::find() {
            host.on_set(move |link| self.current.set(Current::of(link, false)));
            host.report_height();
            effect(move || host.send_report(&self.report().json()));
        }
    }

    pub fn state(self) -> Arc<State> {
        self.current.read().state.clone()
    }

    pub fn answer(self) -> Arc<Result<Answer, String>> {
        self.answer.get()
    }

    /// Reads the answer, where there is one.
    pub fn answered<T: Default>(self, read: fn(&Answer, &State) -> T) -> T {
        let state = self.state();
        self.answer().as_ref().as_ref().map(|answer| read(answer, &state)).unwrap_or_default()
    }

    pub fn link_notices(self) -> Vec<String> {
        self.current.read().link_notices.clone()
    }

    pub fn report(self) -> Report {
        let state = self.state();
        Report::new(&state, self.link_notices(), &estimate(&state.scenario))
    }

    /// The value of a link's key.
    pub fn value(self, key: &str) -> String {
        Key::named(key).and_then(|key| key.get(&self.state())).unwrap_or_default()
    }

    /// Sets a link's key. On an error, which names the cause, nothing changes.
    pub fn set(self, key: &str, text: &str) -> Result<(), String> {
        let mut state = State::clone(&self.state());
        Key::named(key).map_or(Ok(()), |key| key.set(&mut state, text))?;
        self.replace(state);
        Ok(())
    }

    pub fn replace(self, state: State) {
        self.current.set(Current {
            state: Arc::new(state),
            link_notices: Vec::new(),
            is_in_address: false,
        });
    }
}

impl Current {
    fn of(link: &str, is_in_address: bool) -> Self {
        let (state, link_notices) = link::decode(link);
        Self { state: Arc::new(state), link_notices, is_in_address }
    }
}

/// A condition that wakes its readers only when it flips.
pub fn flag(holds: impl Fn() -> bool + Send + Sync + 'static) -> Memo<bool> {
    fn boxed(holds: Box<dyn Fn() -> bool + Send + Sync>) -> Memo<bool> {
        Memo::new(move |_| holds())
    }
    boxed(Box::new(holds))
}

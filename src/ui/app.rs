//! The state, and what is derived from it.

use std::sync::Arc;

use leptos::prelude::*;

use super::browser::{address, screen};
use super::element::{El, effect};
use crate::answer::Answer;
use crate::choice::Choice;
use crate::link::{self, Key, Slider, State, Theme};
use crate::report::Report;
use crate::scenario::estimate;

#[derive(Clone, Copy)]
pub struct App {
    pub(super) current: RwSignal<Current>,
    answer: Memo<Arc<Result<Answer, String>>>,
    /// Fires when this copy's readers are to be woken. None wakes them for every change. A memo
    /// would not do, since its readers are woken to ask whether it has changed.
    pace: Option<Trigger>,
    /// For each slider, and then for none: fires at every change but those of the other sliders.
    undisturbed: [Trigger; Slider::ALL.len() + 1],
    /// Fires once a drag has ended and the input has been still for a moment. What nobody watches
    /// during a drag, such as the tables for screen readers, waits for it.
    pub settled: Trigger,
    pub is_dark: Memo<bool>,
    /// Fires when the window's size or pixel ratio changes.
    pub resized: Trigger,
    pub is_part_missing: RwSignal<bool>,
    /// Fires when the half of the estimator that the state was waiting for has arrived.
    pub estimator_arrived: Trigger,
}

#[derive(Clone)]
pub struct Current {
    pub state: Arc<State>,
    /// What the link that was opened could not give. They last until the first edit.
    link_notices: Vec<String>,
    pub cause: Cause,
    /// Counts the changes.
    pub number: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Address,
    Key(&'static str),
    Other,
}

impl App {
    pub fn start() -> Self {
        let (state, link_notices) = link::decode(&address::read());
        let (state, cause) = (Arc::new(state), Cause::Address);
        let current = RwSignal::new(Current { state, link_notices, cause, number: 0 });
        let system_dark = screen::prefers_dark();
        let estimator_arrived = Trigger::new();
        let answer = move |_: Option<&_>| {
            estimator_arrived.track();
            Arc::new(Answer::new(&current.read().state.scenario))
        };
        let undisturbed = std::array::from_fn(|_| Trigger::new());
        let theme = move || {
            undisturbed[Slider::ALL.len()].track();
            current.read_untracked().state.theme
        };
        let app = Self {
            current,
            undisturbed,
            answer: Memo::new_with_compare(answer, |_, _| true),
            pace: None,
            estimator_arrived,
            settled: Trigger::new(),
            is_dark: flag(move || match theme() {
                Theme::Auto => system_dark.get(),
                theme => theme == Theme::Dark,
            }),
            resized: Trigger::new(),
            is_part_missing: RwSignal::new(false),
        };
        screen::on_zoom(move || app.resized.notify());
        effect(move || screen::show_dark(app.is_dark.get()));
        app
    }

    /// A copy for what is inside `element`. Its readers follow a drag only while that is in view,
    /// and otherwise catch up when it ends. While its tab is closed they rest.
    pub fn paced_by(self, element: &El) -> Self {
        let (is_in_view, element) = (screen::visibility(element.dom()), element.clone());
        let element = StoredValue::new_local(element);
        let edition = move || {
            let current = self.current.read();
            2 * current.number + u64::from(current.state.scenario.has_estimator())
        };
        let latest = move |last: Option<u64>| {
            self.estimator_arrived.track();
            if is_in_view.get() {
                return edition();
            }
            self.settled.track();
            match last {
                Some(last) if element.read_value().is_in("[role=tabpanel][hidden]") => last,
                _ => untrack(edition),
            }
        };
        self.paced_by_edition(Box::new(latest))
    }

    /// A copy for the folds in `element`. While all are closed, its readers sit out a drag.
    pub fn paced_by_folds(self, element: &El) -> Self {
        let (element, seen) = (StoredValue::new_local(element.clone()), StoredValue::new(0));
        let latest = move |last: Option<u64>| {
            self.settled.track();
            let Current { number, cause, .. } = *self.current.read();
            let is_new = seen.get_value() != number;
            seen.set_value(number);
            let can_wait = is_new && cause.is_slider() && !element.read_value().holds("[open]");
            last.filter(|_| can_wait).unwrap_or(number)
        };
        self.paced_by_edition(Box::new(latest))
    }

    /// `latest` is given the edition that readers have, and returns the one that they should have.
    fn paced_by_edition(self, latest: Box<dyn Fn(Option<u64>) -> u64>) -> Self {
        let (pace, mut last) = (Trigger::new(), untrack(|| latest(None)));
        effect(move || {
            let before = last;
            last = latest(Some(before));
            if last != before {
                pace.notify();
            }
        });
        Self { pace: Some(pace), ..self }
    }

    /// A copy for what depends on no slider but the one that sets `key`, if one does.
    pub fn undisturbed_but_by(self, key: &str) -> Self {
        let index = Slider::from_id(key).map_or(Slider::ALL.len(), |slider| slider as usize);
        Self { pace: Some(self.undisturbed[index]), ..self }
    }

    /// A copy for what depends on no slider.
    pub fn undisturbed(self) -> Self {
        self.undisturbed_but_by("")
    }

    /// A copy whose readers follow every change, in view or not.
    pub fn unpaced(self) -> Self {
        Self { pace: None, ..self }
    }

    pub(super) fn install(self, half: fn()) {
        let has_estimator = || self.current.read_untracked().state.scenario.has_estimator();
        let was_waiting = !has_estimator();
        half();
        if was_waiting && has_estimator() {
            self.estimator_arrived.notify();
        }
    }

    fn read<T>(self, read: impl FnOnce() -> T) -> T {
        match self.pace.map(|pace| pace.track()) {
            Some(()) => untrack(read),
            None => read(),
        }
    }

    pub fn state(self) -> Arc<State> {
        self.read(|| self.current.read().state.clone())
    }

    pub fn answer(self) -> Arc<Result<Answer, String>> {
        self.read(|| self.answer.get())
    }

    /// Reads the answer, where there is one.
    pub fn answered<T: Default>(self, read: fn(&Answer, &State) -> T) -> T {
        let state = self.state();
        self.answer().as_ref().as_ref().map(|answer| read(answer, &state)).unwrap_or_default()
    }

    pub fn link_notices(self) -> Vec<String> {
        self.read(|| self.current.read().link_notices.clone())
    }

    /// The value of a link's key.
    pub fn value(self, key: &str) -> String {
        Key::named(key).and_then(|key| key.get(&self.state())).unwrap_or_default()
    }

    /// Sets a link's key. On an error, which names the cause, nothing changes.
    pub fn set(self, key: &str, text: &str) -> Result<(), String> {
        let Some(key) = Key::named(key) else { return Ok(()) };
        let mut state = State::clone(&self.state());
        key.set(&mut state, text)?;
        self.change(state, Vec::new(), Cause::Key(key.name));
        Ok(())
    }

    /// One step, which Back undoes.
    pub fn replace(self, state: State) {
        self.change(state, Vec::new(), Cause::Other);
    }

    pub(super) fn open(self, link: &str, cause: Cause) {
        let (state, notices) = link::decode(link);
        self.change(state, notices, cause);
    }

    fn change(self, state: State, link_notices: Vec<String>, cause: Cause) {
        let number = self.current.read_untracked().number + 1;
        self.current.set(Current { state: Arc::new(state), link_notices, cause, number });
        match cause.slider() {
            Some(slider) => self.undisturbed[slider as usize].notify(),
            None => self.undisturbed.iter().for_each(Trigger::notify),
        }
    }
}

impl Cause {
    pub fn is_slider(self) -> bool {
        self.slider().is_some()
    }

    fn slider(self) -> Option<Slider> {
        if let Self::Key(key) = self { Slider::from_id(key) } else { None }
    }
}

impl Current {
    pub fn report(&self) -> Report {
        Report::new(&self.state, self.link_notices.clone(), &estimate(&self.state.scenario))
    }
}

/// A condition that wakes its readers only when it flips.
pub fn flag(holds: impl Fn() -> bool + Send + Sync + 'static) -> Memo<bool> {
    fn boxed(holds: Box<dyn Fn() -> bool + Send + Sync>) -> Memo<bool> {
        Memo::new(move |_| holds())
    }
    boxed(Box::new(holds))
}

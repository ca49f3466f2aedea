use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use leptos::prelude::set_timeout;

/// Safari throws if the address is rewritten more often than this.
const PAUSE_MS: f64 = 350.0;

/// Runs something once the calls to [`Self::restart`] have paused.
#[derive(Clone)]
pub struct Debounce {
    run: Rc<dyn Fn()>,
    /// When it is to run. A drag only moves this, which is cheaper than a timer for each input.
    due: Rc<Cell<Option<f64>>>,
}

impl Debounce {
    pub fn new(run: impl Fn() + 'static) -> Self {
        Self { run: Rc::new(run), due: Rc::default() }
    }

    pub fn restart(&self) {
        if self.due.replace(Some(js_sys::Date::now() + PAUSE_MS)).is_none() {
            self.clone().wait(PAUSE_MS);
        }
    }

    fn wait(self, milliseconds: f64) {
        let check = move || {
            let left = self.due.get().unwrap_or_default() - js_sys::Date::now();
            // Any longer, and the clock has been set back.
            if (1.0..=PAUSE_MS).contains(&left) {
                self.wait(left);
            } else {
                self.due.take();
                (self.run)();
            }
        };
        set_timeout(check, Duration::from_millis(milliseconds as u64));
    }
}

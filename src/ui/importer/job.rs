//! One import under way: how far it has come, and whether it was cancelled.

use std::cell::Cell;

use wasm_bindgen::UnwrapThrowExt;
use web_sys::{AbortController, AbortSignal};

use crate::files::Read;
use crate::ui::element::El;
use crate::units::{Bytes, Unit};

pub struct Job {
    controller: AbortController,
    status: El,
    unit: Unit,
    bytes_read: Cell<u64>,
}

impl Job {
    pub fn new(status: El, unit: Unit) -> Self {
        let controller = AbortController::new().unwrap_throw();
        Self { controller, status, unit, bytes_read: Cell::new(0) }
    }

    pub fn signal(&self) -> AbortSignal {
        self.controller.signal()
    }

    pub fn cancel(&self) {
        self.controller.abort();
    }

    pub fn is_cancelled(&self) -> bool {
        self.signal().aborted()
    }

    /// The error ends a cancelled job, and is never shown.
    pub fn advance(&self, file: &str, bytes: usize) -> Read<()> {
        if self.is_cancelled() {
            return Err(String::new());
        }
        self.bytes_read.set(self.bytes_read.get() + bytes as u64);
        let so_far = self.unit.show_scaled(Bytes(self.bytes_read.get()));
        self.status.set_text(&format!("{so_far} read. Now at {file}"));
        Ok(())
    }
}

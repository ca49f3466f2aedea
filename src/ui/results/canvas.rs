//! Puts a chart on a canvas, sharp at any pixel ratio.

use leptos::prelude::window;
use plotters::prelude::IntoDrawingArea;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

use super::backend::Backend;
use crate::chart::{Chart, Xy};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Size {
    /// In CSS pixels.
    pub css: Xy,
    pub ratio: f64,
}

/// This forces a layout, so it is kept out of [`draw`].
pub fn measure(canvas: &HtmlCanvasElement) -> Size {
    Size {
        css: (canvas.client_width(), canvas.client_height()),
        ratio: window().device_pixel_ratio(),
    }
}

/// Returns where each point was drawn, in CSS pixels.
pub fn draw(
    canvas: &HtmlCanvasElement,
    Size { css, ratio }: Size,
    chart: Option<&Chart>,
    dark: bool,
) -> Option<Vec<Xy>> {
    let [width, height] = [css.0, css.1].map(|length| (f64::from(length) * ratio).round() as u32);
    if width == 0 {
        return None;
    }
    if (canvas.width(), canvas.height()) != (width, height) {
        canvas.set_width(width);
        canvas.set_height(height);
    }
    let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
    context.set_transform(ratio, 0.0, 0.0, ratio, 0.0, 0.0).ok()?;
    context.clear_rect(0.0, 0.0, css.0.into(), css.1.into());
    let area = Backend::new(context, css)?.into_drawing_area();
    Some(chart?.draw(&area, dark))
}

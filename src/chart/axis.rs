//! From sizes to pixels, and the frame that the two upright charts share.

use std::iter::successors;

use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;

use super::pen::Pen;
use super::{Chart, Point};
use crate::choice::Choice;
use crate::units::{Bytes, Unit, count};

/// Roughly, at the charts' font size. Measuring text would take a layout of the page.
pub const CHARACTER_WIDTH: i32 = 7;

pub struct Axis {
    range: (f64, f64),
    pixels: (i32, i32),
    logarithmic: bool,
}

impl Axis {
    pub fn linear(most: Bytes, pixels: (i32, i32)) -> Self {
        Self { range: (0.0, most.0 as f64), pixels, logarithmic: false }
    }

    pub fn logarithmic(least: Bytes, most: Bytes, pixels: (i32, i32)) -> Self {
        Self {
            range: (least.0.max(1) as f64 / 1.5, most.0 as f64 * 1.3),
            pixels,
            logarithmic: true,
        }
    }

    pub fn pixel(&self, size: Bytes) -> i32 {
        let scaled = |value: f64| if self.logarithmic { value.max(1.0).log2() } else { value };
        let (low, high) = (scaled(self.range.0), scaled(self.range.1));
        let share = (scaled(size.0 as f64) - low) / (high - low);
        self.pixels.0 + (share * f64::from(self.pixels.1 - self.pixels.0)).round() as i32
    }

    /// Round numbers of the unit, at least `spacing` pixels apart, with their labels.
    pub fn ticks(&self, unit: Unit, spacing: u32) -> Vec<(i32, String)> {
        let size = |hundredths: u64| unit.bytes().share(hundredths, 100);
        let decades = successors(Some(1u64), |decade| decade.checked_mul(10)).take(11);
        let mut round = decades.flat_map(|decade| [decade, 2 * decade, 5 * decade]);
        let candidates: Vec<_> = if self.logarithmic {
            round.collect()
        } else {
            let is_wide = |&step: &u64| self.pixel(size(step)).abs_diff(self.pixels.0) >= spacing;
            let step = round.find(is_wide).unwrap_or(u64::MAX);
            (0..50).filter_map(|index| step.checked_mul(index)).collect()
        };
        let mut ticks: Vec<(i32, String)> = Vec::new();
        for hundredths in candidates {
            let is_inside = (self.range.0..=self.range.1).contains(&(size(hundredths).0 as f64));
            let pixel = self.pixel(size(hundredths));
            if is_inside && ticks.last().is_none_or(|last| last.0.abs_diff(pixel) + 1 >= spacing) {
                let label = match hundredths {
                    ..1_000_000 => count::trimmed_ratio(hundredths, 100, 2),
                    _ => count::short(hundredths / 100),
                };
                ticks.push((pixel, label));
            }
        }
        ticks
    }
}

/// Sizes upward and points across.
pub struct Frame {
    pub sizes: Axis,
    left: i32,
    right: i32,
    /// The last point's position.
    span: f64,
}

impl Frame {
    /// Draws the grid and both axes. `sizes` is given the pixels of the foot and of the top.
    pub fn draw<B: DrawingBackend>(
        chart: &Chart,
        pen: &Pen<B>,
        sizes: impl Fn((i32, i32)) -> Axis,
    ) -> Self {
        let (left, right, foot) = (44, pen.width - 22, pen.height - 24);
        let span = chart.points.last().map_or(1.0, |point| point.position.max(1.0));
        let frame = Self { sizes: sizes((foot, 26)), left, right, span };
        pen.text(chart.unit.label(), (left - 8, 8), HPos::Right, pen.muted);
        for (y, label) in frame.sizes.ticks(chart.unit, 26) {
            pen.rule((left, y), (right, y), 1, pen.grid);
            pen.text(&label, (left - 8, y), HPos::Right, pen.muted);
        }
        let mut clear_from = 0;
        for point in chart.points.iter().filter(|point| !point.tick.is_empty()) {
            let (x, half) = (frame.x(point), point.tick.len() as i32 * CHARACTER_WIDTH / 2);
            if x - half >= clear_from {
                pen.text(&point.tick, (x, foot + 15), HPos::Center, pen.muted);
                clear_from = x + half + 4;
            }
        }
        frame
    }

    pub fn x(&self, point: &Point) -> i32 {
        self.left + (point.position / self.span * f64::from(self.right - self.left)).round() as i32
    }

    pub fn foot(&self) -> i32 {
        self.sizes.pixels.0
    }

    pub fn draw_capacity<B: DrawingBackend>(&self, chart: &Chart, pen: &Pen<B>) {
        let y = self.sizes.pixel(chart.capacity);
        pen.rule((self.left, y - 1), (self.right, y - 1), 2, pen.ink);
        pen.text("capacity", (self.right, y - 10), HPos::Right, pen.ink);
    }
}

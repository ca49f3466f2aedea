use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, CHARACTER_WIDTH};
use super::pen::Pen;
use super::{Chart, Xy};
use crate::units::Bytes;

pub fn draw<B: DrawingBackend>(chart: &Chart, pen: &Pen<B>) -> Vec<Xy> {
    let longest = chart.points.iter().map(|point| point.label.len()).max().unwrap_or(0);
    let (left, right) = (longest.max(5) as i32 * CHARACTER_WIDTH + 16, pen.width - 74);
    let (top, foot) = (20, pen.height - 18);
    let axis = Axis::linear(chart.fullest(), (left, right));
    for (x, label) in axis.ticks(chart.unit, 56) {
        pen.rule((x, top), (x, foot), 1, pen.grid);
        pen.text(&label, (x, foot + 11), HPos::Center, pen.muted);
    }

    let pitch = (foot - top) / chart.points.len().max(1) as i32;
    let half = (pitch * 7 / 20).min(17);
    let mut places = Vec::new();
    for (index, point) in chart.points.iter().enumerate() {
        let y = top + pitch * index as i32 + pitch / 2;
        let mut sum = Bytes::ZERO;
        for (series, size) in chart.series.iter().zip(point.values.iter().flatten()) {
            let (from, to) = (axis.pixel(sum), axis.pixel(sum + *size));
            // A gap sets neighbours apart for those who cannot tell their colours.
            let gap = i32::from(to - from > 3);
            pen.rectangle((from, y - half), (to - gap, y + half), series.colour);
            sum += *size;
        }
        let texts =
            [(&point.label, 0, HPos::Left), (&chart.unit.show(sum), pen.width, HPos::Right)];
        for (text, x, align) in texts {
            match index == chart.marked {
                true => pen.bold_text(text, (x, y), align),
                false => pen.text(text, (x, y), align, pen.muted),
            }
        }
        places.push((axis.pixel(sum), y));
    }

    let x = axis.pixel(chart.capacity);
    pen.rule((x - 1, top - 4), (x - 1, foot), 2, pen.ink);
    let label = format!("capacity {}", chart.unit.show(chart.capacity));
    pen.text(&label, (x, 7), HPos::Center, pen.ink);
    places
}

use plotters::prelude::DrawingBackend;

use super::axis::{Axis, Frame};
use super::pen::Pen;
use super::{Chart, Xy};
use crate::units::Bytes;

pub fn draw<B: DrawingBackend>(chart: &Chart, pen: &Pen<B>) -> Vec<Xy> {
    let frame = Frame::draw(chart, pen, |pixels| Axis::linear(chart.fullest(), pixels));
    // The top of the first so many series.
    let outline = |series: usize| -> Vec<Xy> {
        let height =
            |values: &[Option<Bytes>]| frame.sizes.pixel(values.iter().flatten().copied().sum());
        chart.points.iter().map(|point| (frame.x(point), height(&point.values[..series]))).collect()
    };
    // From the top down, each over the last, so that no seam shows between them.
    for (index, series) in chart.series.iter().enumerate().rev() {
        let mut corners = outline(index + 1);
        corners.extend([corners[corners.len() - 1], corners[0]].map(|(x, _)| (x, frame.foot())));
        pen.polygon(corners, series.colour);
    }
    frame.draw_capacity(chart, pen);
    let places = outline(chart.series.len());
    pen.dot(places[chart.marked], 4, pen.ink);
    places
}

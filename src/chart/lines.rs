use plotters::prelude::DrawingBackend;

use super::axis::{Axis, Frame};
use super::pen::Pen;
use super::{Chart, Point, Xy};

pub fn draw<B: DrawingBackend>(chart: &Chart, pen: &Pen<B>) -> Vec<Xy> {
    let sizes = chart.points.iter().flat_map(|point| point.values.iter().flatten());
    let range = sizes.fold((chart.capacity, chart.capacity), |(low, high), &size| {
        (low.min(size), high.max(size))
    });
    let frame = Frame::draw(chart, pen, |pixels| Axis::logarithmic(range.0, range.1, pixels));
    let own = &chart.points[chart.marked];
    pen.rule((frame.x(own), 20), (frame.x(own), frame.foot()), 1, pen.muted);
    frame.draw_capacity(chart, pen);
    for (index, series) in chart.series.iter().enumerate() {
        let place = |point: &Point| Some((frame.x(point), frame.sizes.pixel(point.values[index]?)));
        pen.path(chart.points.iter().filter_map(place).collect(), series.colour);
        place(own).into_iter().for_each(|centre| pen.dot(centre, 5, series.colour));
    }
    chart.points.iter().map(|point| (frame.x(point), 0)).collect()
}

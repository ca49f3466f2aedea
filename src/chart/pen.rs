//! The few marks that the charts are made of. A mark that the backend refuses is left out.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Colour, Xy};

pub struct Pen<'a, B: DrawingBackend> {
    area: &'a DrawingArea<B, Shift>,
    pub width: i32,
    pub height: i32,
    pub ink: Colour,
    pub muted: Colour,
    pub grid: Colour,
}

impl<'a, B: DrawingBackend> Pen<'a, B> {
    pub fn new(area: &'a DrawingArea<B, Shift>, dark: bool) -> Self {
        let (width, height) = area.dim_in_pixel();
        let [ink, muted, grid] =
            if dark { [0xe9ebee, 0xa3aab4, 0x30353d] } else { [0x1a1d21, 0x5b636e, 0xe7e9ec] }
                .map(Colour);
        Self { area, width: width as i32, height: height as i32, ink, muted, grid }
    }

    pub fn rectangle(&self, from: Xy, to: Xy, colour: Colour) {
        _ = self.area.draw(&Rectangle::new([from, to], rgb(colour).filled()));
    }

    pub fn polygon(&self, corners: Vec<Xy>, colour: Colour) {
        _ = self.area.draw(&Polygon::new(corners, rgb(colour).filled()));
    }

    pub fn path(&self, corners: Vec<Xy>, colour: Colour) {
        _ = self.area.draw(&PathElement::new(corners, rgb(colour).stroke_width(2)));
    }

    pub fn dot(&self, centre: Xy, radius: u32, colour: Colour) {
        _ = self.area.draw(&Circle::new(centre, radius, rgb(colour).filled()));
    }

    /// A horizontal or vertical line. Drawn as a rectangle, it lies on whole pixels.
    pub fn rule(&self, from: Xy, to: Xy, thickness: i32, colour: Colour) {
        let to = if from.1 == to.1 { (to.0, to.1 + thickness) } else { (to.0 + thickness, to.1) };
        self.rectangle(from, to, colour);
    }

    pub fn text(&self, text: &str, at: Xy, align: HPos, colour: Colour) {
        self.styled_text(text, at, align, colour, FontStyle::Normal);
    }

    pub fn bold_text(&self, text: &str, at: Xy, align: HPos) {
        self.styled_text(text, at, align, self.ink, FontStyle::Bold);
    }

    fn styled_text(&self, text: &str, at: Xy, align: HPos, colour: Colour, style: FontStyle) {
        let font = FontDesc::new(FontFamily::Name("system-ui, sans-serif"), 12.0, style);
        _ = self.area.draw_text(
            text,
            &font.color(&rgb(colour)).pos(Pos::new(align, VPos::Center)),
            at,
        );
    }
}

fn rgb(Colour(colour): Colour) -> RGBColor {
    let [_, red, green, blue] = colour.to_be_bytes();
    RGBColor(red, green, blue)
}

//! plotters-canvas, with cheaper text. It sets the font and the alignment anew for each label, which
//! takes longer than drawing the label. Charts have one typeface, and level text that is centred on
//! its line.

use plotters::style::text_anchor::HPos;
use plotters_backend::{
    BackendColor, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontStyle,
};
use plotters_canvas::CanvasBackend;
use web_sys::CanvasRenderingContext2d;

use crate::chart::{Colour, Xy};

type Error = <CanvasBackend as DrawingBackend>::ErrorType;
type Drawn = Result<(), DrawingErrorKind<Error>>;

pub struct Backend {
    shapes: CanvasBackend,
    context: CanvasRenderingContext2d,
    /// In CSS pixels. plotters knows nothing of the scaling, and would lay out for the canvas's own.
    size: (u32, u32),
    is_bold: Option<bool>,
    align: &'static str,
    /// None after a shape, which sets its own.
    ink: Option<(u8, u8, u8)>,
}

impl Backend {
    pub fn new(context: CanvasRenderingContext2d, (width, height): Xy) -> Option<Self> {
        let shapes = CanvasBackend::with_canvas_object(context.canvas()?)?;
        context.set_text_baseline("middle");
        let size = (width as u32, height as u32);
        Some(Self { shapes, context, size, is_bold: None, align: "", ink: None })
    }

    fn shapes(&mut self) -> &mut CanvasBackend {
        self.ink = None;
        &mut self.shapes
    }
}

impl DrawingBackend for Backend {
    type ErrorType = Error;

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): Xy) -> Drawn {
        let is_bold = matches!(style.style(), FontStyle::Bold);
        if self.is_bold.replace(is_bold) != Some(is_bold) {
            let (style, pixels, family) = (style.style(), style.size() as u32, style.family());
            self.context.set_font(&format!("{} {pixels}px {}", style.as_str(), family.as_str()));
        }
        let align = match style.anchor().h_pos {
            HPos::Left => "start",
            HPos::Center => "center",
            HPos::Right => "end",
        };
        if std::mem::replace(&mut self.align, align) != align {
            self.context.set_text_align(align);
        }
        let ink @ (red, green, blue) = style.color().rgb;
        if self.ink.replace(ink) != Some(ink) {
            self.context
                .set_fill_style_str(&Colour(u32::from_be_bytes([0, red, green, blue])).css());
        }
        _ = self.context.fill_text(text, x.into(), y.into());
        Ok(())
    }

    fn get_size(&self) -> (u32, u32) {
        self.size
    }

    fn ensure_prepared(&mut self) -> Drawn {
        self.shapes.ensure_prepared()
    }

    fn present(&mut self) -> Drawn {
        self.shapes.present()
    }

    fn draw_pixel(&mut self, at: Xy, colour: BackendColor) -> Drawn {
        self.shapes().draw_pixel(at, colour)
    }

    fn draw_rect<S: BackendStyle>(&mut self, from: Xy, to: Xy, style: &S, fill: bool) -> Drawn {
        self.shapes().draw_rect(from, to, style, fill)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = Xy>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        self.shapes().draw_path(path, style)
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = Xy>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        self.shapes().fill_polygon(path, style)
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        at: Xy,
        radius: u32,
        style: &S,
        fill: bool,
    ) -> Drawn {
        self.shapes().draw_circle(at, radius, style, fill)
    }
}

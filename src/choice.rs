//! Closed sets of options, each with the name that links use and the label that people read.

pub trait Choice: Copy + PartialEq + 'static {
    const ALL: &'static [Self];
    /// The name in a link. Never changes.
    fn id(self) -> &'static str;
    fn label(self) -> &'static str;

    fn from_id(id: &str) -> Option<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|choice| choice.id().eq_ignore_ascii_case(id))
    }
}

/// Declares an enum and its [`Choice`] from rows of `Variant = "id", "Label";`.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$row_doc:meta])* $variant:ident = $id:literal, $label:literal;)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$row_doc])* $variant,)+
        }

        impl $crate::choice::Choice for $name {
            const ALL: &'static [Self] = &[$(Self::$variant,)+];

            fn id(self) -> &'static str {
                [$($id,)+][self as usize]
            }

            fn label(self) -> &'static str {
                [$($label,)+][self as usize]
            }
        }
    };
}
pub(crate) use choices;

//! Builder methods for settings.

/// Writes a builder method for each `field: ArgumentType`, inside an `impl` block.
///
/// The argument goes through `Into`, so `impl Into<Option<usize>>` takes both `5` and `None`.
/// A leading `in group;` sets the fields of `self.group`.
#[doc(hidden)]
#[macro_export]
macro_rules! setters {
    (in $group:ident; $($(#[$doc:meta])* $field:ident: $argument:ty),+ $(,)?) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: $argument) -> Self {
            self.$group.$field = $field.into();
            self
        }
    )+};
    ($($(#[$doc:meta])* $field:ident: $argument:ty),+ $(,)?) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: $argument) -> Self {
            self.$field = $field.into();
            self
        }
    )+};
}

//! The macro by which a setting is declared once.

/// From two lists of shared settings, writes each estimator's struct, with its defaults, serde form
/// and setters, and `BoosterParams`, the copy of them that training reads.
///
/// A setting is `name(SetterArgument): Type = default`, where the argument is optional. A `tuned` one
/// is a field of `Hyperparameters`, and an `Option` in an estimator, where `None` leaves it to the
/// fit; its argument may be followed by `=> conversion`. An estimator's own settings get no setters.
/// The structs are flat, as serde's `flatten` would neither refuse unknown fields nor name a bad one.
macro_rules! declare_settings {
    (tuned $tuned:tt shared $shared:tt $($(#[$meta:meta])* pub struct $name:ident $specific:tt)+) => {
        declare_settings!(@params $tuned $shared);
        $(declare_settings!(@estimator $(#[$meta])* $name $tuned $shared $specific);)+
    };
    (@params {$(
        $(#[doc = $tuned_doc:literal])*
        $tuned:ident $(($tuned_argument:ty $(=> $convert:expr)?))?: $tuned_type:ty = $tuned_default:expr,
    )+} {$(
        $(#[doc = $doc:literal])* $(#[serde $serde:tt])?
        $field:ident $(($argument:ty))?: $type:ty = $default:expr,
    )+}) => {
        /// The settings that a fit without `n_estimators` chooses, unless they are named.
        ///
        /// Their defaults are those of a fit with `n_estimators`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct Hyperparameters {
            $($(#[doc = $tuned_doc])* pub $tuned: $tuned_type,)+
        }

        impl Default for Hyperparameters {
            fn default() -> Self {
                Self { $($tuned: $tuned_default,)+ }
            }
        }

        /// The [`Hyperparameters`] that the user has named.
        #[derive(Clone, Debug)]
        pub(crate) struct Named {
            $(pub $tuned: Option<$tuned_type>,)+
        }

        impl Named {
            pub fn all(values: Hyperparameters) -> Self {
                Self { $($tuned: Some(values.$tuned),)+ }
            }

            /// These values, and those of `others` for the rest.
            pub fn or(&self, others: Hyperparameters) -> Hyperparameters {
                let named = self.clone();
                Hyperparameters { $($tuned: named.$tuned.unwrap_or(others.$tuned),)+ }
            }
        }

        #[derive(Clone, Debug)]
        pub(crate) struct BoosterParams {
            pub named: Named,
            /// The values in force. Those that are not named are settled once the rows are known.
            pub tuned: Hyperparameters,
            $(pub $field: $type,)+
            pub eval_metric: MetricNames,
        }
    };
    (@estimator $(#[$meta:meta])* $name:ident {$(
        $(#[doc = $tuned_doc:literal])*
        $tuned:ident $(($tuned_argument:ty $(=> $convert:expr)?))?: $tuned_type:ty = $tuned_default:expr,
    )+} {$(
        $(#[doc = $doc:literal])* $(#[serde $serde:tt])?
        $field:ident $(($argument:ty))?: $type:ty = $default:expr,
    )+} {$($specific:ident: $specific_type:ty = $specific_default:expr,)+}) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $(pub(crate) $specific: $specific_type,)+
            $($tuned: Option<$tuned_type>,)+
            $($(#[serde $serde])? $field: $type,)+
            eval_metric: MetricNames,
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    $($specific: $specific_default,)+
                    $($tuned: None,)+
                    $($field: $default,)+
                    eval_metric: MetricNames::default(),
                }
            }
        }

        impl Settings for $name {
            const ESTIMATOR: &'static str = stringify!($name);
        }

        impl $name {
            /// The default settings.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[doc = $tuned_doc])*
                #[must_use]
                pub fn $tuned(
                    self,
                    $tuned: declare_settings!(@first $($tuned_argument,)? $tuned_type,),
                ) -> Self {
                    $($(let $tuned = $convert($tuned.into());)?)?
                    Self { $tuned: $tuned.into(), ..self }
                }
            )+

            /// Names all of `values`, such as those that an earlier fit [chose](crate::Booster::tuning).
            #[must_use]
            pub fn hyperparameters(self, values: Hyperparameters) -> Self {
                Self { $($tuned: Some(values.$tuned),)+ ..self }
            }

            tuidao_core::setters! {
                $($(#[doc = $doc])* $field: declare_settings!(@first $($argument,)? $type,),)+
            }

            /// How validation sets are scored. Default: RMSE for squared error, else the loss.
            #[must_use]
            pub fn eval_metric(self, eval_metric: impl Into<Vec<Metric>>) -> Self {
                Self { eval_metric: MetricNames::of(&eval_metric.into()), ..self }
            }

            pub(crate) fn params(&self) -> BoosterParams {
                let Self { $($tuned,)+ $($field,)+ eval_metric, .. } = self.clone();
                let named = Named { $($tuned,)+ };
                let tuned = named.or(Hyperparameters::default());
                BoosterParams { named, tuned, $($field,)+ eval_metric }
            }
        }
    };
    (@first $first:ty, $($other:ty,)?) => { $first };
}

pub(super) use declare_settings;

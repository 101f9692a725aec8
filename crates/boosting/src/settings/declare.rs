//! The macro by which a setting is declared once.

/// From one list of shared settings, writes each estimator's struct, with its defaults, serde form
/// and setters, and `BoosterParams`, the copy of them that training reads.
///
/// A shared setting is `name(SetterArgument): Type = default`, where the argument is optional. An
/// estimator's own settings get no setters. The structs are flat, as serde's `flatten` would neither
/// refuse unknown fields nor name a bad one.
macro_rules! declare_settings {
    (shared $shared:tt $($(#[$meta:meta])* pub struct $name:ident $specific:tt)+) => {
        declare_settings!(@params $shared);
        $(declare_settings!(@estimator $(#[$meta])* $name $shared $specific);)+
    };
    (@params {$(
        $(#[doc = $doc:literal])* $(#[serde $serde:tt])?
        $field:ident $(($argument:ty))?: $type:ty = $default:expr,
    )+}) => {
        #[derive(Clone, Debug)]
        pub(crate) struct BoosterParams {
            $(pub $field: $type,)+
            pub eval_metric: MetricNames,
        }
    };
    (@estimator $(#[$meta:meta])* $name:ident {$(
        $(#[doc = $doc:literal])* $(#[serde $serde:tt])?
        $field:ident $(($argument:ty))?: $type:ty = $default:expr,
    )+} {$($specific:ident: $specific_type:ty = $specific_default:expr,)+}) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $(pub(crate) $specific: $specific_type,)+
            $($(#[serde $serde])? $field: $type,)+
            eval_metric: MetricNames,
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    $($specific: $specific_default,)+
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

            tuidao_core::setters! {
                $($(#[doc = $doc])* $field: declare_settings!(@first $($argument,)? $type,),)+
            }

            /// How validation sets are scored. Default: RMSE for squared error, else the loss.
            #[must_use]
            pub fn eval_metric(self, eval_metric: impl Into<Vec<Metric>>) -> Self {
                Self { eval_metric: MetricNames::of(&eval_metric.into()), ..self }
            }

            pub(crate) fn params(&self) -> BoosterParams {
                let Self { $($field,)+ eval_metric, .. } = self.clone();
                BoosterParams { $($field,)+ eval_metric }
            }
        }
    };
    (@first $first:ty, $($other:ty,)?) => { $first };
}

pub(super) use declare_settings;

//! The parameters of `auto` whose best values differ between processors.

use super::auto::Settings;
use super::float_maxima::STREAMS;
use crate::order::Direction;
use crate::tuning::AUTO;

/// How the rows of a call are answered. It is the parameter `route`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// The built-in rules choose for each row.
    Auto,
    Maxima,
    Sampled,
    All,
}

impl Route {
    pub(super) const PARAM: &str = "route";
    pub(super) const NAMED: [(&str, Self); 4] = [
        (AUTO, Self::Auto),
        ("maxima", Self::Maxima),
        ("sampled", Self::Sampled),
        ("all", Self::All),
    ];

    fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(own, _)| *own == name).map(|(_, route)| route)
    }
}

/// The values of the parameters that `topk tune` can choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub route: Route,
    /// How many parts of a long row are read side by side, unless that is left to the default.
    pub streams: Option<usize>,
}

impl Choice {
    pub(super) const AUTO: Self = Self { route: Route::Auto, streams: None };
    pub(super) const STREAMS_PARAM: &str = "streams";
    pub(super) const NAMED_STREAMS: [(&str, Option<usize>); 3] =
        [(AUTO, None), ("1", Some(1)), ("4", Some(STREAMS))];

    /// With one more parameter, if it is one of these and can have that value.
    pub(super) fn with(self, name: &str, value: &str) -> Option<Self> {
        match name {
            Route::PARAM => Some(Self { route: Route::named(value)?, ..self }),
            Self::STREAMS_PARAM => {
                let (_, streams) =
                    Self::NAMED_STREAMS.into_iter().find(|(own, _)| *own == value)?;
                Some(Self { streams, ..self })
            }
            _ => None,
        }
    }

    /// Takes from `other` whatever is left to `auto`.
    #[inline]
    pub(super) fn or(self, other: Self) -> Self {
        let route = if self.route == Route::Auto { other.route } else { self.route };
        Self { route, streams: self.streams.or(other.streams) }
    }

    #[inline]
    pub(super) fn settings(self, direction: Direction, sorted: bool) -> Settings {
        Settings { route: self.route, streams: self.streams.unwrap_or(STREAMS), direction, sorted }
    }
}

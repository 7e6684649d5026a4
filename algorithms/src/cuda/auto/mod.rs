//! `cuda-auto`, the tuned path. [`plan`] chooses one of five routes, and this file runs it.
//!
//! [`router`] and [`short`] give a short row to a warp. [`maxima`] and [`sampled`] read a longer one
//! once, in one launch. [`staged`] takes what is left. Routes and scratch are those of the problem's n
//! and k, and each kernel starts by taking its row's own.

mod filter;
mod maxima;
mod pick;
mod plan;
mod radix;
mod router;
mod sample;
mod sampled;
mod selector;
mod short;
mod shortlist;
mod staged;
mod workspace;

use super::adapter::{Algorithm, Call, describe};
use super::context::Context;
use super::source::Source;
use crate::{DType, Error, Info, Problem};
use maxima::Maxima;
use plan::Plan;
use router::Router;
use sampled::Sampled;
pub use selector::Selector;
use short::Short;
use staged::Staged;

pub(super) const SOURCES: [Source; 8] = [
    router::SOURCE,
    short::SOURCE,
    maxima::SOURCE,
    sampled::SOURCE,
    sample::SOURCE,
    filter::SOURCE,
    pick::SOURCE,
    radix::SOURCE,
];

pub(crate) struct Auto(Route);

enum Route {
    Router(Router),
    Short(Short),
    Maxima(Maxima),
    Sampled(Sampled),
    Staged(Box<Staged>),
}

impl Algorithm for Auto {
    fn info() -> Info {
        let info =
            describe("cuda-auto", "The tuned GPU path: a threshold, one read, an exact finish");
        let mut dtypes = [info.dtypes(), &[DType::F64, DType::I64, DType::U64]].concat();
        dtypes.sort();
        plan::params()
            .into_iter()
            .fold(info, Info::with_param)
            .with_dtypes(&dtypes)
            .with_ragged(true)
    }

    fn prepare(context: &Context, problem: &Problem) -> Result<Self, Error> {
        context.tuned(&Self::info(), problem, |problem| {
            Ok(Self(match Plan::new(problem, context.properties.multiprocessors)? {
                Plan::Router => Route::Router(Router::new(context, problem)?),
                Plan::Short => Route::Short(Short::new(context, problem)?),
                Plan::Maxima(blocks) => Route::Maxima(Maxima::new(context, problem, blocks)?),
                Plan::Sampled(blocks) => Route::Sampled(Sampled::new(context, problem, blocks)?),
                Plan::Staged => Route::Staged(Box::new(Staged::new(context, problem)?)),
            }))
        })
    }

    fn run(&mut self, call: &Call) -> Result<(), Error> {
        match &self.0 {
            Route::Router(router) => router.run(call),
            Route::Short(short) => short.run(call),
            Route::Maxima(maxima) => maxima.run(call),
            Route::Sampled(sampled) => sampled.run(call),
            Route::Staged(staged) => staged.run(call),
        }
    }
}

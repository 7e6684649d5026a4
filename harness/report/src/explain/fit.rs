//! Fits a cost as a sum of terms in n and k, with no negative coefficient.
//!
//! Costs span many powers of ten, so the least squares are those of their logarithms.

use std::iter::successors;

use itertools::Itertools;
use serde::Serialize;

use super::bound::{self, Bound, Terms};
use super::term::{Point, Term};
use crate::stats::Reading;
use crate::stats::notation::digits;

/// A fit has this many points for each term, so that it can be seen to fail.
const POINTS_PER_TERM: usize = 2;
/// A fit needs this many sizes of n, or of k at one n, or else a grid with one fewer of each.
const FEWEST_SIZES: usize = 4;
/// A further term has to cut the error to this share, and by [`LEAST_GAIN`], or it may fit only noise.
const WORTH_A_TERM: f64 = 0.7;
const LEAST_GAIN: f64 = 0.02;
/// Other terms replace the first choice only if they halve an error of more than this.
const FAIR_ERROR: f64 = 0.1;
/// A fit that typically misses by more than a factor of two describes nothing, and has no formula.
const MOST_ERROR: f64 = 1.0;
/// The steps of Gauss-Newton that follow the first guess.
const STEPS: usize = 4;
/// A slope is given only over sizes that span this factor, since noise decides it over less.
const LEAST_SPAN: f64 = 4.0;

#[derive(Debug, Serialize)]
pub struct Fit {
    pub plugin: String,
    /// The textbook's.
    pub bound: Option<&'static str>,
    /// Empty if no usual terms fit.
    pub terms: Vec<FittedTerm>,
    /// False if the bound's terms fit much worse than others, or not at all.
    pub follows_bound: Option<bool>,
    /// Its typical miss: 0.2 is a factor of 1.2, as the root mean square of the logarithms.
    pub error: f64,
    /// The slope against n on log axes, at the k that has the most sizes.
    pub power_of_n: Option<f64>,
    /// The same against k.
    pub power_of_k: Option<f64>,
    /// How many problems it rests on. Time-outs are left out.
    pub problems: usize,
}

#[derive(Debug, Serialize)]
pub struct FittedTerm {
    pub coefficient: f64,
    pub term: String,
}

impl Fit {
    /// `None` if there are too few points. All have a positive n, k and cost.
    pub(super) fn of(
        plugin: &str,
        points: &[Point],
        bound: Option<Bound>,
        sorted: bool,
    ) -> Option<Self> {
        let sizes_of_k = points.iter().map(|point| point.n).counts();
        let (sizes_of_n, most_of_k) = (sizes_of_k.len(), sizes_of_k.into_values().max()?);
        if sizes_of_n.max(most_of_k) < FEWEST_SIZES && points.len() < (FEWEST_SIZES - 1).pow(2) {
            return None;
        }
        let with = |terms: Terms| Sum::best(&candidates(terms, sorted, points), points);
        let mut sum = with(bound.map_or(bound::USUAL[0], |bound| bound.terms))?;
        let mut is_first_choice = true;
        if sum.error > FAIR_ERROR {
            // Some sum of n and n² passes through any two sizes.
            let is_shown = |terms: &Terms| sizes_of_n > 2 || !bound::outgrows_n(terms);
            let others = bound::USUAL.into_iter().filter(is_shown).filter_map(with);
            let other =
                others.reduce(|best, other| if other.beats(&best) { other } else { best })?;
            if other.error < sum.error / 2.0 || (bound.is_none() && other.beats(&sum)) {
                (sum, is_first_choice) = (other, false);
            }
        }
        let fits = sum.error <= MOST_ERROR;
        let terms = sum.terms.iter().filter(|_| fits).map(|(coefficient, term)| FittedTerm {
            coefficient: Reading::round(*coefficient),
            term: term.text(),
        });
        Some(Self {
            plugin: plugin.to_owned(),
            bound: bound.map(|bound| bound.text),
            terms: terms.collect(),
            follows_bound: bound.map(|_| is_first_choice && fits),
            error: Reading::round(sum.error),
            power_of_n: power(points, |point| (point.k, point.n)),
            power_of_k: power(points, |point| (point.n, point.k)),
            problems: points.len(),
        })
    }

    /// Such as `0.400 n + 8.00 k lg k + 120`.
    pub(super) fn formula(&self) -> Option<String> {
        let text = |FittedTerm { coefficient, term }: &FittedTerm| match term.as_str() {
            "1" => digits(*coefficient),
            _ => format!("{} {term}", digits(*coefficient)),
        };
        (!self.terms.is_empty()).then(|| self.terms.iter().map(text).join(" + "))
    }
}

/// A bound's terms, with those of the answer and the constant.
fn candidates(terms: Terms, sorted: bool, points: &[Point]) -> Vec<Term> {
    let answer = [Some(bound::ANSWER), sorted.then_some(bound::SORTED_ANSWER), Some(&[][..])];
    let all = terms.iter().copied().chain(answer.into_iter().flatten());
    all.map(|factors| Term::on(factors, points)).unique().collect()
}

struct Sum {
    terms: Vec<(f64, Term)>,
    error: f64,
}

impl Sum {
    /// The best sum of some of `terms`, in which each term earns its place.
    fn best(terms: &[Term], points: &[Point]) -> Option<Self> {
        let of_size = |size: usize| {
            let sums = terms.iter().combinations(size).filter_map(|some| Self::fit(&some, points));
            // Terms that are proportional on these points fit alike, and the earlier one stays.
            sums.reduce(|best, sum| if sum.error < best.error - 1e-3 { sum } else { best })
        };
        let sums = (1..=terms.len().min(points.len() / POINTS_PER_TERM)).filter_map(of_size);
        sums.reduce(|best, longer| if longer.beats(&best) { longer } else { best })
    }

    fn beats(&self, other: &Self) -> bool {
        self.error < (WORTH_A_TERM * other.error).min(other.error - LEAST_GAIN)
    }

    /// `None` if the terms are not independent on these points, or a coefficient is not positive.
    fn fit(terms: &[&Term], points: &[Point]) -> Option<Self> {
        let column = |term: &&Term| points.iter().map(|p| term.at(p) / p.cost).collect_vec();
        let columns = terms.iter().map(column).collect_vec();
        // The fit over the cost, at each point.
        let ratios = |weights: &[f64]| {
            let ratio = |at: usize| weights.iter().zip(&columns).map(|(w, own)| w * own[at]).sum();
            (0..points.len()).map(ratio).collect::<Vec<f64>>()
        };
        // Near a ratio r, ln x is about ln r + x/r - 1, which is linear in the weights.
        let improve = |ratios: &[f64]| {
            let scaled = |own: &Vec<f64>| own.iter().zip(ratios).map(|(x, r)| x / r).collect_vec();
            let goal = ratios.iter().map(|ratio| 1.0 - ratio.ln()).collect_vec();
            let weights = least_squares(&columns.iter().map(scaled).collect_vec(), &goal)?;
            weights.iter().all(|&weight| weight > 0.0 && weight.is_finite()).then_some(weights)
        };
        let error = |weights: &[f64]| {
            let squares: f64 = ratios(weights).iter().map(|ratio| ratio.ln().powi(2)).sum();
            (squares / points.len() as f64).sqrt().exp_m1()
        };
        let first = improve(&vec![1.0; points.len()]);
        let steps = successors(first, |weights| improve(&ratios(weights))).take(1 + STEPS);
        let steps = steps.map(|weights| (error(&weights), weights)).filter(|it| it.0.is_finite());
        let (error, weights) = steps.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let terms = weights.into_iter().zip(terms.iter().map(|&term| term.clone()));
        Some(Self { terms: terms.collect(), error })
    }
}

/// The weights with which `columns` add up most nearly to `goal`, by Gauss-Jordan
/// elimination of the normal equations.
fn least_squares(columns: &[Vec<f64>], goal: &[f64]) -> Option<Vec<f64>> {
    /// A column is dependent if the others leave less than this share of its square.
    const LEAST_REMAINDER: f64 = 1e-6;
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let equation = |own: &Vec<f64>| {
        columns.iter().map(|other| dot(own, other)).chain([dot(own, goal)]).collect_vec()
    };
    let mut rows = columns.iter().map(equation).collect_vec();
    for (at, column) in columns.iter().enumerate() {
        if rows[at][at] <= LEAST_REMAINDER * dot(column, column) {
            return None;
        }
        let pivot = rows[at].iter().map(|entry| entry / rows[at][at]).collect_vec();
        for row in &mut rows {
            let multiple = row[at];
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= multiple * pivot);
        }
        rows[at] = pivot;
    }
    Some(rows.iter().map(|row| row[columns.len()]).collect())
}

/// The slope on log axes of the longest line of three points or more. `place` gives the size that
/// is fixed on a line, and the one that varies.
fn power(points: &[Point], place: fn(&Point) -> (usize, usize)) -> Option<f64> {
    let lines = points.iter().into_group_map_by(|point| place(point).0).into_iter();
    let (_, line) = lines.max_by_key(|(fixed, line)| (line.len(), *fixed))?;
    let logs = line.iter().map(|p| ((place(p).1 as f64).ln(), p.cost.ln())).collect_vec();
    let mean = logs.iter().map(|(x, _)| x).sum::<f64>() / logs.len() as f64;
    let rise: f64 = logs.iter().map(|(x, y)| (x - mean) * y).sum();
    let run: f64 = logs.iter().map(|(x, _)| (x - mean).powi(2)).sum();
    let (least, most) = logs.iter().map(|(x, _)| x).minmax().into_option()?;
    let is_long = logs.len() > 2 && most - least > LEAST_SPAN.ln() - 1e-9;
    // Adding zero turns -0 into 0.
    Some((1e3 * rise / run).round() / 1e3 + 0.0).filter(|slope| is_long && slope.is_finite())
}

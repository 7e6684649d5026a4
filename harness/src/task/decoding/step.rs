//! The settings of a step, as the checker and the plugins read them.

use std::sync::LazyLock;

use topk_lab::decoding::{Constraint, Pii, Sampler, Settings, Vocabulary};
use topk_lab::{Error, Problem};
use topk_results::Params;

const PII: &str = "pii";
/// One allows a few hundred tokens at each step, and the other most of the vocabulary.
const REGEXES: [(&str, &str); 2] =
    [("date", "[0-9]{4}-[0-9]{2}-[0-9]{2}"), ("prose", r"[A-Z][a-z]*([,.]? [A-Za-z]+)*[.?]?")];

pub(super) static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| Vocabulary::named("gpt2").expect("it is embedded"));

/// What a step is to do.
pub(super) struct Step {
    pub temperature: f64,
    /// 0 is off.
    pub top_k: usize,
    pub top_p: f64,
    pub min_p: f64,
    pub constraint: Option<Constraint>,
}

impl Step {
    /// A plugin of this program finds the settings among its problem's parameters.
    pub(super) fn of(problem: &Problem) -> Result<Self, Error> {
        Self::read(|name| problem.params().find(|own| own.0 == name).map(|own| own.1))
    }

    pub(super) fn sampler(&self) -> Result<Sampler, Error> {
        let settings = Settings::new()
            .with_temperature(self.temperature)
            .with_top_k(self.top_k)
            .with_top_p(self.top_p)
            .with_min_p(self.min_p);
        Sampler::new(settings.with_seed(0))
    }

    /// Whether no token can follow `text`, in an answer of so many places.
    pub(super) fn is_complete(&self, text: &[u32], places: usize) -> bool {
        let ends = |last| self.constraint.is_some() && VOCABULARY.eos().contains(last);
        text.len() == places || text.last().is_some_and(ends)
    }

    pub(super) fn read<'a>(setting: impl Fn(&str) -> Option<&'a str>) -> Result<Self, Error> {
        let number = |name: &str| {
            let number = setting(name).and_then(|text| text.parse::<f64>().ok());
            number.ok_or_else(|| Error::Invalid(format!("a step needs a number for `{name}`")))
        };
        let builder = || Constraint::builder(&VOCABULARY);
        let constraint = match setting("constraint") {
            Some(PII) => Some(builder().pii([Pii::Card, Pii::Ssn]).build()?),
            name => name.and_then(regex).map(|regex| builder().regex(regex).build()).transpose()?,
        };
        Ok(Self {
            temperature: number("temperature")?,
            top_k: number("top_k")? as usize,
            top_p: number("top_p")?,
            min_p: number("min_p")?,
            constraint,
        })
    }
}

fn regex(name: &str) -> Option<&'static str> {
    REGEXES.iter().find(|(own, _)| *own == name).map(|&(_, regex)| regex)
}

/// Adds what a peer needs to build the same constraint, so that it downloads nothing.
pub(super) fn describe_constraint(settings: &mut Params) {
    let tokens = (0..VOCABULARY.size() as u32).map(|id| VOCABULARY.token(id).unwrap_or_default());
    let regex = regex(&settings["constraint"]).unwrap_or_default();
    settings.extend([
        ("regex".to_owned(), regex.to_owned()),
        ("tokens".to_owned(), serde_json::Value::from_iter(tokens).to_string()),
        ("eos".to_owned(), VOCABULARY.eos()[0].to_string()),
    ]);
}

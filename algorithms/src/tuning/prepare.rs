//! Prepares a GPU's job with the stored choices.

use super::{AUTO, Class, Params, Target, in_force, warn};
use crate::{Error, Info, Problem};

/// Calls `plan` on `problem`, in which each parameter that is `auto` or unset has its stored choice.
///
/// A choice was measured on one shape of its class. If `plan` finds it unsupported for this one, or
/// lacks the memory for it, it is called again on the problem as it was given.
pub(crate) fn prepare<T>(
    info: &Info,
    target: &Target,
    problem: &Problem,
    plan: impl FnMut(&Problem) -> Result<T, Error>,
) -> Result<T, Error> {
    let stored = in_force(target).remove(&(info.name().to_owned(), Class::of(problem)));
    prepare_with(&stored.unwrap_or_default(), info, problem, plan)
}

fn prepare_with<T>(
    stored: &Params,
    info: &Info,
    problem: &Problem,
    mut plan: impl FnMut(&Problem) -> Result<T, Error>,
) -> Result<T, Error> {
    let is_open = |name: &str| problem.params().all(|(own, value)| own != name || value == AUTO);
    let open = stored.iter().filter(|(name, _)| is_open(name));
    let tuned = open.fold(problem.clone(), |tuned, (name, value)| tuned.with_param(name, value));
    if tuned != *problem {
        match info.admit(&tuned).and_then(|tuned| plan(&tuned)) {
            Err(Error::Unsupported(_) | Error::OutOfMemory(_)) => {}
            Err(Error::Invalid(fault)) => warn(format_args!("a stored choice is ignored: {fault}")),
            outcome => return outcome,
        }
    }
    plan(problem)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DType, Param};

    #[test]
    fn a_stored_choice_yields_to_an_explicit_one_and_to_a_shape_that_it_cannot_serve() {
        let param = |name| Param::new(name, "", AUTO).with_choices([AUTO, "1", "2"]);
        let info = Info::new("p", "").with_param(param("a")).with_param(param("b"));
        let planned = |stored_b: &str, problem: Problem| {
            let stored = [("a".into(), "1".into()), ("b".into(), stored_b.into())].into();
            prepare_with(&stored, &info, &info.admit(&problem).unwrap(), |problem| {
                match (problem.n(), problem.params().map(|(_, value)| value).collect::<String>()) {
                    (5, values) if values.starts_with('1') => Err(Error::Unsupported(values)),
                    (_, values) => Ok(values),
                }
            })
        };
        let row = |n| Problem::new(DType::F32, n, 1);
        assert_eq!(planned("2", row(8)).unwrap(), "12");
        assert_eq!(planned("2", row(8).with_param("a", "2")).unwrap(), "22");
        assert_eq!(planned("2", row(5)).unwrap(), "autoauto");
        assert_eq!(planned("3", row(8)).unwrap(), "autoauto");
        assert!(planned("2", row(5).with_param("a", "1")).is_err());
    }
}

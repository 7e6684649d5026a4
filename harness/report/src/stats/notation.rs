//! Writes numbers, problems and users' names, in one way for the terminal, the page and the plots.

pub use topk_results::text::{count, printable, printable_lines};
use topk_results::{Axes, Device};

/// Three significant digits, or all that stand before the point.
pub fn digits(number: f64) -> String {
    match number {
        0.0..0.000_999_5 | 1e7.. => format!("{number:.2e}"),
        _ => {
            // The factor lifts whatever will round up to a power of ten into that decade.
            let decimals = (2.0 - (number / 0.9995).log10().floor()).max(0.0) as usize;
            format!("{number:.decimals$}")
        }
    }
}

/// A count in full, or a number under 1,000 that is not whole to four significant digits.
pub fn figure(number: f64) -> String {
    let decimals = match number.abs() {
        size if size.fract() == 0.0 || size >= 1e3 => 0,
        size => (3.0 - size.log10().floor()).min(12.0) as usize,
    };
    let text = format!("{number:.decimals$}");
    if decimals > 0 { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

/// The unit that suits a time, and its length in nanoseconds.
pub fn time_unit(ns: f64) -> (&'static str, f64) {
    let units = [("s", 1e9), ("ms", 1e6), ("µs", 1e3)];
    units.into_iter().find(|(_, length)| ns >= 0.9995 * length).unwrap_or(("ns", 1.0))
}

pub fn time(ns: f64) -> String {
    let (unit, length) = time_unit(ns);
    format!("{} {unit}", digits(ns / length))
}

/// A size as the command line takes it: `1000`, `50257`, `2^20`, `1e6` or `2.5e6`.
pub fn size(size: usize) -> String {
    match size {
        0..10_000 => size.to_string(),
        _ if size.is_power_of_two() => format!("2^{}", size.ilog2()),
        // Whole thousands, of up to three digits.
        _ if size.is_multiple_of(10usize.pow((size.ilog10() - 2).max(3))) => format!("{size:e}"),
        _ => size.to_string(),
    }
}

/// A recall, rounded down, so that only one with no miss reads as 1.
pub fn recall(share: f64) -> String {
    format!("{:.3}", (share * 1e3 + 1e-9).floor() / 1e3)
}

/// A problem, less the axes that `varying` names.
pub fn problem(axes: &Axes, varying: &[&str]) -> String {
    let always = [
        ("n", format!("n={}", size(axes.n))),
        ("k", format!("k={}", size(axes.k))),
        ("dtype", axes.dtype.clone()),
        ("dist", axes.data()),
    ];
    let rows = (axes.rows != 1).then(|| ("rows", count(axes.rows, "row")));
    let is_resident = axes.device == Device::Cuda.name() && !axes.transfer && !axes.graph;
    let resident = is_resident.then(|| ("transfer", "resident".to_owned()));
    let parts = rows.into_iter().chain(always).chain(axes.notes()).chain(resident);
    let shown = parts.filter(|(axis, _)| !varying.contains(axis));
    printable(&shown.map(|(_, text)| text).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_three_digits_across_a_change_of_unit() {
        let times = [0.5, 9.996, 999.4, 999.6, 12_345.0, 1e7, 2.5e9, 4e12].map(time);
        let expected =
            ["0.500 ns", "10.0 ns", "999 ns", "1.00 µs", "12.3 µs", "10.0 ms", "2.50 s", "4000 s"];
        assert_eq!(times, expected);
    }

    #[test]
    fn sizes_are_never_rounded() {
        let sizes = [0, 1024, 50_257, 1 << 20, 1_000_000, 1_000_001].map(size);
        assert_eq!(sizes, ["0", "1024", "50257", "2^20", "1e6", "1000001"]);
        let round = [20_000, 2_000_000, 2_500_000, 1_250_000, 1_234_000, 12_500].map(size);
        assert_eq!(round, ["2e4", "2e6", "2.5e6", "1.25e6", "1234000", "12500"]);
    }

    #[test]
    fn control_characters_are_spelt_out() {
        let shown = printable("é\x1b[2J\n\u{9b}\u{202e}\u{ffff}<b>");
        assert_eq!(shown, r"é\u{1b}[2J\n\u{9b}\u{202e}\u{ffff}<b>");
    }
}

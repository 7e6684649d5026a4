//! Writes a table in LaTeX. It needs no package, and takes its rules from booktabs if that is loaded.

use itertools::Itertools;

use super::fit::{COLUMN, PADDING, PAGE, Part, weight, wrap};
use super::latex_text::{escape, spelt_out};
use super::model::{Style, Table};
use crate::exhibit::Width;
use crate::exhibit::label::{Piece, pieces};

const RULES: &str = "\\providecommand{\\toprule}{\\hline}\\providecommand{\\midrule}{\\hline}%\n\
    \\providecommand{\\bottomrule}{\\hline}%\n";

const BETWEEN_PARTS: &str = "\\par\\medskip\\noindent\n";

/// LaTeX holds back only so many floats, so a long table has them set after this many.
const MOST_FLOATS: usize = 12;

impl Table {
    /// One or more of `tabular`, inside floats if it has a caption.
    pub(crate) fn latex(&self) -> String {
        let spans_the_page = match self.width {
            Some(width) => width == Width::TwoColumns,
            None => self.caption.is_some() && !self.fits(COLUMN),
        };
        let (room, float) = if spans_the_page { (PAGE, "table*") } else { (COLUMN, "table") };
        let style = format!("\\small\\setlength{{\\tabcolsep}}{{{PADDING}pt}}%\n{RULES}");
        let pages = self.pages(room);
        let mut pages =
            pages.iter().map(|page| page.iter().map(|p| self.tabular(p)).join(BETWEEN_PARTS));
        let Some(caption) = &self.caption else {
            let (note, parts) = (escape(&self.note), pages.join(BETWEEN_PARTS));
            return format!("% {note}\n\\noindent{{{style}{parts}}}\n");
        };
        let floats = pages.enumerate().map(|(place, parts)| {
            let (name, flush) = (&self.name, place > 0 && place % MOST_FLOATS == 0);
            let title = match place {
                0 => format!("\\caption{{{} {}}}\n\\label{{tab:{name}}}", escape(&as_sentence(&caption.0)), escape(&self.note)),
                _ => format!("{{\\small\\tablename~\\ref{{tab:{name}}}, continued.\\par}}"),
            };
            let flush = if flush { "\\clearpage\n" } else { "" };
            format!("{flush}\\begin{{{float}}}\n\\centering\n{title}\n\\medskip{style}{parts}\\end{{{float}}}\n")
        });
        floats.collect()
    }

    /// The characters of its text that pdfLaTeX will spell out.
    pub(crate) fn beyond_pdflatex(&self) -> Vec<char> {
        let fields = self.rows.iter().flatten().map(|field| &field.text);
        let caption = self.caption.iter().flat_map(|caption| [&caption.0, &self.note]);
        let texts = fields.chain(&self.columns).chain([&self.heading]).chain(caption);
        let plain = texts.flat_map(|text| pieces(text)).filter_map(|piece| match piece {
            Piece::Text(text) => Some(text),
            Piece::Maths(_) => None,
        });
        plain.flat_map(str::chars).filter(|&c| spelt_out(c)).collect()
    }

    fn tabular(&self, part: &Part) -> String {
        let line = |fields: Vec<String>| format!("{} \\\\\n", fields.join(" & "));
        let (all, leading) = (part.columns.len(), part.heading_from);
        let alignment: String =
            part.columns.iter().map(|&(column, _)| self.align(column)).collect();
        let mut text = format!("\\begin{{tabular}}{{{alignment}}}\n\\toprule\n");
        for heading in part.heading.iter().filter(|_| all > leading) {
            let mut fields = vec![String::new(); leading];
            fields.push(format!("\\multicolumn{{{}}}{{c}}{{{}}}", all - leading, escape(heading)));
            text += &line(fields);
        }
        let titles =
            part.columns.iter().map(|&at| self.field(&self.columns[at.0], Style::Plain, at, 'b'));
        text += &line(titles.collect());
        text += "\\midrule\n";
        for row in part.rows.clone() {
            if self.ends_with_mean && row + 1 == self.rows.len() {
                text += "\\midrule\n";
            }
            let fields =
                part.columns.iter().filter_map(|&at| Some((self.rows[row].get(at.0)?, at)));
            text += &line(
                fields.map(|(field, at)| self.field(&field.text, field.style, at, 't')).collect(),
            );
        }
        text += "\\bottomrule\n";
        // Without a caption the note is only a comment, so these go into the table itself.
        for warning in &part.warnings {
            text += &line(vec![format!("\\multicolumn{{{all}}}{{l}}{{{}}}", escape(warning))]);
        }
        text + "\\end{tabular}%\n"
    }

    /// A text in a column that has this much room. Of several lines, the top or the bottom one is
    /// level with the row, as `level` is `t` or `b`.
    fn field(&self, text: &str, style: Style, (column, room): (usize, f64), level: char) -> String {
        let lines = wrap(text, room / weight(style));
        let mut styled = lines.iter().map(|line| match style {
            Style::Plain => escape(line),
            Style::Bold => format!("\\textbf{{{}}}", escape(line)),
            Style::Italic => format!("\\textit{{{}}}", escape(line)),
        });
        let (stack, align) = (styled.join("\\\\"), self.align(column));
        match lines.len() {
            ..=1 => stack,
            _ => format!("\\begin{{tabular}}[{level}]{{@{{}}{align}@{{}}}}{stack}\\end{{tabular}}"),
        }
    }

    fn align(&self, column: usize) -> char {
        if self.is_text(column) { 'l' } else { 'r' }
    }
}

/// The note follows a caption in one paragraph, so the caption has to end.
fn as_sentence(caption: &str) -> String {
    let caption = caption.trim_end();
    let words = caption.trim_end_matches([')', '"', '\'', '”', '’']);
    let has_ended = words.is_empty() || words.ends_with(['.', '!', '?', ':', '。']);
    if has_ended { caption.to_owned() } else { format!("{caption}.") }
}

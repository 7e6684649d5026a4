//! Checks that users' names stay text in each format, and that the formats agree on a table's shape.

use super::*;

fn naming(name: &str) -> Table {
    Table::new(&["a", "b"]).with_rows([[name.to_owned(), "1".to_owned()]])
}

#[test]
fn every_format_sets_words_left_and_numbers_right() {
    let rows = [["1", "<x>", "10"], ["22", "y", "5"]].map(|row| row.map(str::to_owned));
    let table = Table::new(&["Rank", "Plugin", "Wins"]).with_text_columns(&[1]).with_rows(rows);
    let table = table.with_heading("Top").with_note("Key");
    let rule = "─".repeat(20);
    let lines = ["Top", " Rank  Plugin  Wins", &rule, "    1  <x>       10", "   22  y          5"];
    assert_eq!(table.text(), lines.join("\n") + "\nKey");
    assert!(table.unwrapped_text().ends_with("\n  22  y          5"));
    assert!(table.markdown().contains("| ---: | :--- | ---: |"));
    assert!(table.latex().contains("{tabular}{rlr}"));
    let html = table.html("ranking").into_string();
    assert!(html.contains(r#"<td>1</td><th class="name">&lt;x&gt;</th><td>10</td>"#), "{html}");
}

#[test]
fn names_stay_text_in_latex() {
    let cases = [
        ("[1pt]*", "{[}1pt{]}{*}"),
        (r"\input{a_b}&%", r"\textbackslash{}input\{a\_b\}\&\%"),
        ("a--b<|", r"a-{}-b\textless{}\textbar{}"),
        ("é αωΩ µ", r"é $\alpha$$\omega$$\Omega$ $\mu$"),
        ("þ字", r"{\ifdefined\Umathchar þ字\else {[}U+00FE{]}{[}U+5B57{]}\fi}"),
    ];
    for (name, expected) in cases {
        let text = naming(name).latex();
        assert!(text.contains(&format!("\n{expected} & 1 \\\\\n")), "{text}");
    }
}

#[test]
fn a_caption_ends_before_its_note_begins() {
    for (caption, expected) in [("Times", "Times."), ("Times.", "Times."), ("Why? ", "Why?")] {
        let table = Table { caption: Some(model::Caption(caption.into())), ..naming("a") };
        let text = table.with_note("Key.").latex();
        assert!(text.contains(&format!("\\caption{{{expected} Key.}}")), "{text}");
    }
}

#[test]
fn names_stay_text_in_markdown() {
    let table =
        Table { caption: Some(model::Caption("1. # a".into())), ..naming(r"a\|<b>*[c](d)") };
    let expected =
        "1\\. # a\n\n| a | b |\n| :--- | ---: |\n| a\\\\\\|&lt;b&gt;\\*\\[c\\](d) | 1 |\n";
    assert_eq!(table.markdown(), expected);
}

#[test]
fn names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers() {
    let mut csv = Csv::default();
    for name in ["=1+1", " @a", "-1+1", "-inf", "-1.5", "\tb", "a,\"b\""] {
        csv.row().set("+name", name);
    }
    let expected = "'+name\n'=1+1\n' @a\n'-1+1\n'-inf\n-1.5\n\\tb\n\"a,\"\"b\"\"\"\n";
    assert_eq!(csv.text(), expected);
    assert!(csv.row().set("later", "é").text().starts_with("\u{feff}'+name,later\n'=1+1,\n"));
}

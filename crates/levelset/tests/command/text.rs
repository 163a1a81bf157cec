//! Names from a user's files stay text in the terminal, in every table and in every report.

use std::net::TcpListener;

use serde_json::Value;

use crate::browser::Browser;
use crate::cases::{Cases, REPORTING};
use crate::explorer::{explore, records};

const PREFIX: &str = "=1+1 <img src=x onerror=alert(1)>\"'\x1b[2J\nForged ";

/// With [`REPORTING`], every kind of report.
const MORE: [&str; 8] = [
    "certify @points --max-iterations 20 -k 2..4",
    "certify @edges --graph --labels @members",
    "certify @edges --graph --criterion correlation --max-iterations 20 --labels @members",
    "certify @edges --graph --criterion preference-frame --labels @members",
    "explain @sheet --embedding @flat --intrinsic-dim 2 --draws 2 --n-points 30",
    "flow @tracks --track {4} --landmarks 80",
    "erase @normal --factors @truth --factor {1} --method linear",
    "traverse @normal --factors @truth --factor {0}",
];

/// Any request that these names cause goes to `listener`.
fn hostile(listener: &TcpListener) -> Cases {
    let address = listener.local_addr().unwrap();
    let names = [
        format!(
            "</script></title></style></noscript><!--<img src=http://{address}/ onerror=alert(1)>"
        ),
        "=1+1;@SUM(1)\nForged \x1b]0;title\x07\u{9b}2J\u{202e}".to_owned(),
        "@SUM(1+1)\" data-injected=\"1' data-injected='1".to_owned(),
        format!("-1+1<svg onload=alert(1)><iframe src=http://{address}/>"),
        "+1{{7*7}}${1}&lt;\\".to_owned(),
    ];
    Cases::named(400, PREFIX, names)
}

fn assert_printable(text: &str, case: &str) {
    let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(!text.contains(acts) && !text.contains("\nForged"), "{case}: {text:?}");
}

/// The cells that an apostrophe keeps from being a formula. No other may be one.
fn guarded_cells(rows: &[csv::StringRecord], place: &str) -> usize {
    // Where the separator is a semicolon, a spreadsheet splits cells at those.
    let cells = || rows.iter().flatten().flat_map(|cell| cell.split([';', '\n']));
    for cell in cells() {
        let runs = cell.starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
        assert!(!runs, "{place} has {cell:?}");
    }
    cells().filter(|cell| cell.starts_with('\'')).count()
}

#[test]
fn names_neither_steer_the_terminal_nor_start_a_formula() {
    let cases = hostile(&TcpListener::bind("127.0.0.1:0").unwrap());
    let mut guarded = 0;
    let more = [
        "transform 0/model.json @normal --out 19/=\x1b\nForged.csv".to_owned(),
        "verify 2/certificate.json @points --labels @labels".to_owned(),
    ];
    let numbered =
        REPORTING.iter().chain(&MORE).zip(0..).map(|(case, k)| format!("{case} --out {k}"));
    for (k, case) in numbered.chain(more).enumerate() {
        assert_printable(&cases.run(&case), &case);
        for (name, bytes) in
            cases.files(&k.to_string()).iter().filter(|own| own.0.ends_with(".csv"))
        {
            let rows = records(bytes);
            guarded += guarded_cells(&rows, &format!("{case}: {name}"));
        }
    }
    assert!(guarded > 1000, "the names reached the tables");

    // JSON is safe to print too, and still holds the names exactly.
    let json = cases.run("audit @depends --json");
    assert_printable(&json, "--json");
    let result: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(result["factors"][1]["name"], cases.words("{1}")[0]);
    for case in [
        "embed @missing",
        "embed @sheet --columns {1}x",
        "audit @depends @sheet",
        "embed @sheet --method {1}",
    ] {
        let refusal = cases.command(case).output().unwrap();
        assert_eq!(refusal.status.code(), Some(2));
        assert_printable(&String::from_utf8(refusal.stderr).unwrap(), case);
    }
}

#[test]
#[ignore = "needs chromium"]
fn every_report_draws_shows_names_as_text_and_requests_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (cases, mut browser) = (hostile(&listener), Browser::start());
    let (page, inspect) = (cases.folder.path("out/report.html"), include_str!("inspect.js"));
    for case in REPORTING.iter().chain(&MORE) {
        let hover = match case.split(' ').collect::<Vec<_>>()[..] {
            ["audit" | "erase" | "traverse", ..] => "",
            [_, "@edges", ..] => " --hover node",
            [_, "@tracks", ..] => " --hover {4}",
            _ => " --hover id",
        };
        cases.run(&format!("{case}{hover} --out out"));
        for width in [1200, 390] {
            browser.open(&page, width);
            if !hover.is_empty() {
                let place = format!("{case} at {width} pixels");
                assert!(
                    guarded_cells(&explore(&mut browser, &place), &place) > 0,
                    "no name was saved: {place}"
                );
            }
            let mut found = browser.evaluate(inspect);
            let text = found["text"].take();
            let (text, place) =
                (text.as_str().unwrap(), format!("{case} at {width} pixels: {found}"));
            assert_eq!(browser.complaints(), [""; 0], "{place}");
            assert_eq!(browser.requests(), [format!("file://{}", page.display())], "{place}");
            assert!(found["marks"] != 0 && found["blank"] == 0, "nothing is drawn: {place}");
            assert!(found["injected"] == 0 && found["scripts"].as_u64() <= Some(1), "{place}");
            assert!(found["overflow"] == 0 && found["clipped"] == 0, "{place}");
            assert!(text.contains("=1+1 <img src=x onerror=alert(1)>\"'\\u001b[2J"), "{place}");
            let named = cases.words("{0} {2}").iter().any(|name| text.contains(name));
            assert!(named, "no name is shown: {place}");
        }
    }

    // Had a name got through, the checks would see it, and the policy would still stop its request.
    let html = cases.folder.read("out/report.html");
    let unescaped =
        format!("<img src=http://{}/><script>0</script></body>", listener.local_addr().unwrap());
    cases.folder.write("out/report.html", html.replace("</body>", &unescaped));
    browser.open(&page, 1200);
    assert_eq!(browser.evaluate(inspect)["injected"], 1);
    assert!(
        browser.complaints().iter().filter(|own| own.contains("Content Security Policy")).count()
            >= 2
    );
    assert!(listener.accept().is_err(), "a report made a request");
}

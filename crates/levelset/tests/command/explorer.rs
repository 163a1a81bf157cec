//! The explorer of a report, used with a mouse in a browser.

use csv::StringRecord;
use levelset::Seed;
use serde_json::Value;

use crate::browser::Browser;
use crate::folder::Folder;

pub fn records(file: &[u8]) -> Vec<StringRecord> {
    let mut table = csv::ReaderBuilder::new().has_headers(false).from_reader(file);
    table.records().map(Result::unwrap).collect()
}

fn texts(browser: &mut Browser, selector: &str) -> Vec<String> {
    let all = format!("[...document.querySelectorAll({selector:?})].map(own => own.textContent)");
    serde_json::from_value(browser.evaluate(&all)).unwrap()
}

/// The number that `text` starts with, or 0.
fn count(text: &str) -> usize {
    text.split(' ').next().unwrap().replace(',', "").parse().unwrap_or(0)
}

fn selected(browser: &mut Browser) -> usize {
    texts(browser, ".selection:not([hidden]) b").first().map_or(0, |status| count(status))
}

/// Draws round the left `share` of an element.
fn lasso(browser: &mut Browser, selector: &str, share: f64) {
    let [left, top, width, height] = browser.bounds(selector);
    let ([left, right], [top, bottom]) =
        ([left + 2.0, left + share * width], [top + 2.0, top + height - 2.0]);
    browser.drag(&[[left, top], [right, top], [right, bottom], [left, bottom]]);
}

/// Points at that point of the explorer, and gives the tooltip.
fn hover(browser: &mut Browser, point: usize) -> String {
    let [left, top, ..] = browser.bounds("canvas");
    let settled = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))";
    let place = browser.evaluate(&format!("{settled}.then(() => explorer.view.place({point}))"));
    let [x, y]: [f64; 2] = serde_json::from_value(place).unwrap();
    browser.point_at([left + x, top + y]);
    texts(browser, ".tip:not([hidden])").concat()
}

/// Hovers, selects, follows the links and saves, in any report with rows. It gives the file that was saved.
pub fn explore(browser: &mut Browser, place: &str) -> Vec<StringRecord> {
    assert!(hover(browser, 7).contains("\nrow "), "a name, then the row: {place}");
    browser.click("[name=lasso]");
    lasso(browser, "canvas", 0.6);
    let (chosen, all) = (selected(browser), browser.evaluate("explorer.rows.length"));
    assert!(chosen > 0 && Some(chosen as u64) < all.as_u64(), "{chosen} of {all}: {place}");
    let saved = records(browser.download("[name=save]").as_bytes());
    assert_eq!((saved.len(), &saved[0][0]), (chosen + 1, "row"), "{place}");

    let groups = texts(browser, "tr[data-selection*=group] .count");
    assert!(
        groups.is_empty() || groups.iter().map(|own| count(own)).sum::<usize>() == chosen,
        "{place}"
    );
    let marked = "[...document.querySelectorAll('.picked')].map(own => own.getAttribute('d').split('M').length - 1)";
    let marked = browser.evaluate(marked);
    assert!(marked.as_array().unwrap().iter().all(|own| *own == chosen), "{marked}: {place}");
    if marked[0] != Value::Null {
        lasso(browser, "[data-rows] svg", 0.99);
        assert_eq!(selected(browser), all, "{place}");
    }
    if !texts(browser, "tr.linked").is_empty() {
        browser.click("tr.linked");
        let own = count(&texts(browser, "tr.linked .count")[0]);
        assert!(own > 0 && own == selected(browser), "{place}");
    }
    saved
}

/// Two clusters that differ in `mass` alone, with a column that is not to be shown, and a map on which every third
/// row lies to the left.
fn write_animals(folder: &Folder) {
    let mut random = Seed::new(0).random();
    let row = |k: usize| {
        format!(
            "=a{k},secret{k},{},{:.3},{:.3}\n",
            1000 + 50 * (k % 2) + k % 5,
            random.normal(),
            random.normal()
        )
    };
    folder
        .write("data.csv", format!("name,owner,mass,u,v\n{}", String::from_iter((0..60).map(row))));
    let place = |k: usize| format!("{},{}\n", if k.is_multiple_of(3) { -100 } else { 100 }, k);
    folder.write("map.csv", format!("east,north\n{}", String::from_iter((0..60).map(place))));
}

#[test]
#[ignore = "needs chromium"]
fn a_lasso_on_the_users_map_saves_those_rows_with_their_own_values() {
    let (folder, mut browser) = (Folder::new(), Browser::start());
    write_animals(&folder);
    folder.run("certify data.csv -k 2 --coordinates map.csv --hover name --out out");
    let page = folder.read("out/report.html");
    assert!(
        !page.contains("secret")
            && page.contains("high mass (2.0)")
            && page.contains("low mass (2.0)")
    );
    for width in [1200, 390] {
        browser.open(&folder.path("out/report.html"), width);
        assert!(hover(&mut browser, 0).starts_with("name: =a0\nrow 0\ncluster: "));
        browser.click("[name=lasso]");
        lasso(&mut browser, "canvas", 0.5);
        let saved = records(browser.download("[name=save]").as_bytes());
        let column = |name: &str| {
            let at = saved[0].iter().position(|own| own == name).unwrap();
            Vec::from_iter(saved[1..].iter().map(|row| row[at].to_owned()))
        };
        let of_left = |cell: fn(usize) -> String| Vec::from_iter((0..60).step_by(3).map(cell));
        assert_eq!(column("row"), of_left(|k| k.to_string()));
        assert_eq!(column("name"), of_left(|k| format!("'=a{k}")));
        assert_eq!(column("mass"), of_left(|k| (1000 + 50 * (k % 2) + k % 5).to_string()));
        assert_eq!(texts(&mut browser, "tr.linked .count"), ["10 selected"; 2]);
        browser.click("[name=clear]");
        assert_eq!(selected(&mut browser), 0);
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_misplaced_row_is_ringed_and_tied_to_its_neighbours_in_the_data() {
    let (folder, mut browser) = (Folder::new(), Browser::start());
    let grid = |k: usize| format!("{},{}\n", (k % 20) as f64 + (k as f64).sin() / 9.0, k / 20);
    folder.write("data.csv", format!("a,b\n{}", String::from_iter((0..400).map(grid))));
    let moved = (0..400).map(|k| if k == 21 { "25,10\n".into() } else { grid(k) });
    folder.write("map.csv", format!("x,y\n{}", String::from_iter(moved)));
    folder.run("distortion data.csv map.csv --out out");
    browser.open(&folder.path("out/report.html"), 1200);
    assert_eq!(browser.evaluate("explorer.layersOn().map(own => own.name).join()"), "misplaced");
    assert!(hover(&mut browser, 21).ends_with("\nmisplaced"));
    let ends = "document.querySelector('.ties').getAttribute('d').match(/(?<=L)[^M]+/g).slice(0, 4)\
        .map(end => explorer.view.pointAt(end.split(',').map(Number))).sort((a, b) => a - b).join()";
    assert_eq!(browser.evaluate(ends), "1,20,22,41");
    let picture = "new Promise(requestAnimationFrame).then(() => explorer.canvas.toDataURL())";
    let before = browser.evaluate(picture);
    browser.click(".layers div:last-child input");
    assert_ne!(browser.evaluate(picture), before, "the ellipses are drawn");
}

#[test]
fn the_columns_of_a_graphs_nodes_are_matched_by_name() {
    let folder = Folder::new();
    folder.write("edges.csv", "source,target\nd,e\ne,f\nf,d\na,b\nb,c\nc,a\nc,d\n");
    let colours = |nodes: &str| {
        folder.write("nodes.csv", nodes);
        folder.run("certify edges.csv --graph -k 2 --color nodes.csv:age --coordinates nodes.csv --out out");
        folder.read("out/report.html")
    };
    assert!(
        colours("node,age\na,1\nb,2\nc,3\nd,4\ne,5\nf,6\n")
            == colours("node,age\nd,4\ne,5\nf,6\na,1\nb,2\nc,3\n")
    );
    folder.write("nodes.csv", "age\n1\n2\n3\n4\n5\n6\n");
    folder.refuses(
        "certify edges.csv --graph -k 2 --color nodes.csv",
        &["nodes.csv", "names every node"],
    );
    folder.refuses("flow edges.csv --graph --hover age", &["--hover", "age"]);
}

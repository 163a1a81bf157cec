//! No file leaks what was left out, and none is lost.

use serde_json::Value;

use super::{THREE, blobs};
use crate::folder::{Folder, csv};

#[test]
fn a_report_holds_only_the_features_and_what_was_named() {
    let (folder, x) = (Folder::new(), blobs(&[[0.0; 2]], 200));
    folder.write_rows("data.csv", "email,diagnosis,salary,x,y", 200, |i| {
        format!(
            "p{i}@example.org,cond{},{},{},{}",
            i % 2,
            20_000 + i * i % 997,
            x[[i, 0]],
            x[[i, 1]]
        )
    });
    let private = ["@example.org", "cond1", "salary"];
    for command in ["embed data.csv", "distortion data.csv data.csv --embedding-columns x,y"] {
        let held = |options: &str| {
            let summary = folder.run(&format!("{command} --columns x,y --out out{options}"));
            assert!(summary.contains("Rows of your data are held in"), "{summary}");
            private.map(|text| folder.read("out/report.html").contains(text))
        };
        assert_eq!(held(""), [false; 3]);
        assert!(!folder.read("out/report.html").contains("diagnosis"));
        assert_eq!(held(" --color diagnosis"), [false, true, false]);
        assert_eq!(held(" --hover email --hover salary"), [true, false, true]);
    }
}

#[test]
fn a_weaker_certificate_leaves_the_stronger_one_whole() {
    let folder = Folder::new();
    folder.write("data.csv", csv("a,b", &blobs(&THREE, 90)));
    let weaker = "certify data.csv -k 3 --slack 50% --max-tier spectral --no-refine --out out";
    folder.run("certify data.csv -k 3 --out out");
    let printed = folder.json("certify data.csv -k 3 --out out");
    assert_eq!(printed, serde_json::from_str::<Value>(&folder.read("out/result.json")).unwrap());
    assert!(printed["optimal"] == true && !folder.path("out/earlier-1").exists());
    let stronger = folder.read("out/certificate.json");
    assert_eq!(folder.json(weaker)["optimal"], false);
    assert_eq!(folder.read("out/earlier-1/certificate.json"), stronger);
}

#[test]
fn judging_an_embedding_in_its_own_folder_leaves_its_model() {
    let folder = Folder::new();
    folder.write("data.csv", csv("a,b", &blobs(&[[0.0; 2]], 200)));
    folder.run("embed data.csv --out out");
    folder.run("distortion data.csv out/embedding.csv --out out");
    folder.run("transform out/model.json data.csv --out new.csv");
}

//! Options and data that would take memory or time out of all proportion.

use super::{assert_refused, capped};
use crate::folder::Folder;

/// A square matrix of this order takes 20 GB.
const LARGE: usize = 50_000;

fn table(header: &str, rows: impl Iterator<Item = String>) -> String {
    rows.fold(format!("{header}\n"), |text, row| text + &row + "\n")
}

/// With `large.csv`, a grid of points; `ring.csv`, a graph; and `halves.csv`, labels for either.
fn large() -> Folder {
    let folder = Folder::new();
    folder.write("large.csv", table("x,y", (0..LARGE).map(|i| format!("{},{}", i / 250, i % 250))));
    let ring = (0..LARGE).map(|i| format!("{i},{}", (i + 1) % LARGE));
    folder.write("ring.csv", table("source,target", ring));
    folder.write("halves.csv", table("label", (0..LARGE).map(|i| (2 * i / LARGE).to_string())));
    folder
}

#[test]
fn absurd_counts_are_refused_with_their_range() {
    let folder = Folder::with_formulas();
    folder.write("edges.csv", "source,target\n0,1\n1,2\n2,3\n3,0\n0,2\n");
    let disentangle = "disentangle data.csv --depends depends.csv";
    let commands = [
        (disentangle, "--fit-rows --landmarks --max-iterations --pairs --hidden --steps"),
        ("certify data.csv", "-k"),
        ("certify data.csv --population --radius 9", "-k"),
        ("certify edges.csv --graph --criterion block-model", "-k"),
        ("mixture data.csv --tv 0.01", "-k"),
        ("mixture data.csv --tv 0.01 -k 2", "--n-init"),
        ("embed data.csv", "--n-components --n-eigenvectors --intrinsic-dim --threads"),
        ("embed data.csv --method lle", "--n-neighbors"),
        ("embed data.csv --method umap", "--n-epochs"),
        (
            "explain data.csv --dictionary a,b,c",
            "--intrinsic-dim --n-functions --n-neighbors --n-points --draws",
        ),
        ("flow data.csv", "--landmarks --n-eigenvalues"),
        ("flow edges.csv --graph", "--n-components"),
        ("bench", "--rows --n-features --order"),
    ];
    let mut cases = vec![("certify data.csv -k 2..299".to_owned(), "at most 100")];
    for (command, options) in commands {
        for option in options.split(' ') {
            // The message repeats the value, which a float would round.
            cases.push((format!("{command} {option} 1000000000"), "1000000000"));
            cases.push((format!("{command} {option} {}", u64::MAX), "18446744073709"));
        }
    }
    assert_refused(&folder, &Vec::from_iter(cases.iter().map(|(line, value)| (&**line, *value))));
}

#[test]
fn what_would_take_quadratic_memory_is_refused() {
    assert_refused(
        &large(),
        &[
            ("embed large.csv --n-neighbors 49999", "at most 20000 for 50000 rows"),
            ("embed large.csv --radius 1000", "2e8 are allowed"),
            ("embed large.csv --method ltsa --n-neighbors 2001", "limit of 2000"),
            ("embed large.csv --method hessian --n-components 500", "limit of 2000"),
            ("certify ring.csv --graph -k 40000", "at most 10000 for 50000 nodes"),
            ("certify ring.csv --graph --criterion block-model -k 1001", "at most 1000"),
            (
                "certify ring.csv --graph --criterion correlation --labels halves.csv",
                "at most 2000",
            ),
        ],
    );
}

#[test]
fn isomap_refuses_a_table_of_paths_past_16_gib() {
    let folder = Folder::new();
    folder.write("line.csv", table("x", (0..70_000).map(|i| i.to_string())));
    let command =
        "embed line.csv --method isomap --n-components 1 --n-neighbors 2 --landmarks 70000";
    assert_refused(&folder, &[(command, "at most 61356 for 70000 rows")]);
}

#[test]
fn certify_skips_the_bounds_that_do_not_fit_and_says_so() {
    let folder = Folder::new();
    // Two well-mixed halves of 7,000 nodes, whose SDP would take 2.4 GB.
    let within =
        |i: usize| [i + 1, 3 * i + 2].map(|j| format!("{i},{}", i / 7000 * 7000 + j % 7000));
    folder.write(
        "edges.csv",
        table("source,target", (0..14_000).flat_map(within).chain(["0,7000".into()])),
    );
    let (status, stderr) = capped(&folder, "certify edges.csv --graph -k 2 > said");
    assert_eq!(status, Some(0), "{stderr}");
    assert!(folder.read("said").contains("memory"), "{}", folder.read("said"));
}

#[test]
fn triangles_are_counted_before_they_are_stored() {
    let folder = large();
    // 700 nodes make 57 million triangles, which would take 5 GB.
    let clique = (0..700).flat_map(|i| (0..i).map(move |j| format!("{i},{j}")));
    folder.write("clique.csv", table("source,target", clique));
    assert_refused(
        &folder,
        &[
            ("flow clique.csv --graph", "triangles"),
            ("flow large.csv --scale 1000 --landmarks 700", "triangles"),
        ],
    );
}

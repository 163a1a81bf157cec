//! Peptides, slow motions and the logs of simulations, against the angles and the rates that made them.

use std::f64::consts::{PI, TAU};

use levelset::ndarray::{Array1, array};
use levelset::{Random, Seed};
use serde_json::Value;

use crate::folder::Folder;

type Point = Array1<f64>;

/// The atom at this `length` from the last of three, at 111° to the last two, with this `torsion`.
fn placed([a, b, c]: [&Point; 3], length: f64, torsion: f64) -> Point {
    let unit = |v: Point| &v / v.dot(&v).sqrt();
    let cross = |u: &Point, v: &Point| {
        Point::from_shape_fn(3, |k| {
            u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3]
        })
    };
    let along = unit(c - b);
    let normal = unit(cross(&(b - a), &along));
    c + length
        * (0.36 * &along
            + 0.933 * (torsion.cos() * cross(&normal, &along) + torsion.sin() * normal))
}

const ATOMS: [(&str, &str); 13] = [
    ("1ACE", "CH3"),
    ("1ACE", "C"),
    ("2ALA", "N"),
    ("2ALA", "CA"),
    ("2ALA", "C"),
    ("3NME", "N"),
    ("3NME", "CH3"),
    ("1ACE", "O"),
    ("2ALA", "O"),
    ("2ALA", "CB"),
    ("2ALA", "HB1"),
    ("2ALA", "HB2"),
    ("2ALA", "HB3"),
];

/// Alanine dipeptide with its middle methyl group, as a GRO file, from φ, ψ and that group's angle.
fn dipeptide(angles: &[[f64; 3]]) -> String {
    let mut random = Seed::new(1).random();
    let frame = |&[phi, psi, methyl]: &[f64; 3]| {
        let mut at = vec![array![0.0, 0.0, 0.0], array![1.5, 0.0, 0.0], array![2.1, 1.2, 0.0]];
        let chain = [
            ([0, 1, 2], 1.45, PI),
            ([1, 2, 3], 1.52, phi),
            ([2, 3, 4], 1.33, psi),
            ([3, 4, 5], 1.45, PI),
        ];
        let sides = [([3, 2, 1], 1.23, 0.0), ([6, 5, 4], 1.23, 0.0), ([1, 2, 3], 1.53, phi - 2.1)];
        let hydrogens = [0.0, 1.0, 2.0].map(|k| ([2, 3, 9], 1.09, methyl + k * TAU / 3.0));
        for (from, length, torsion) in chain.into_iter().chain(sides).chain(hydrogens) {
            at.push(placed(from.map(|k| &at[k]), length, torsion));
        }
        let line = |((residue, name), at): (&(&str, &str), &Point)| {
            let [x, y, z] = [0, 1, 2].map(|k| (at[k] + 0.005 * random.normal()) / 10.0);
            format!(
                "{:>5}{:<5}{name:>5}    1{x:10.5}{y:10.5}{z:10.5}\n",
                &residue[..1],
                &residue[1..]
            )
        };
        format!("frame\n13\n{}9 9 9\n", String::from_iter(ATOMS.iter().zip(&at).map(line)))
    };
    angles.iter().map(frame).collect()
}

/// Steps to the next of the `wells` with the probability `rate`, with noise in each.
fn hopping(random: &mut Random, count: usize, wells: &[f64], rate: f64) -> Vec<f64> {
    let mut state = 0;
    let step = |_| {
        state += usize::from(random.uniform(0.0, 1.0) < rate);
        wells[state % wells.len()] + 0.1 * random.normal()
    };
    (0..count).map(step).collect()
}

/// Two wells for φ and ψ, and three equal ones for the methyl group, which it leaves at the last of the `rates`.
fn angles(seed: u64, count: usize, rates: [f64; 3]) -> Vec<[f64; 3]> {
    let (mut random, wells) = (
        Seed::new(seed).random(),
        [&[-2.3, -1.4][..], &[2.6, -0.6], &[1.0, 1.0 + TAU / 3.0, 1.0 - TAU / 3.0]],
    );
    let all = [0, 1, 2].map(|k| hopping(&mut random, count, wells[k], rates[k]));
    (0..count).map(|frame| [0, 1, 2].map(|k| all[k][frame])).collect()
}

fn names(result: &Value) -> Vec<&str> {
    result["selected"].as_array().unwrap().iter().map(|own| own["name"].as_str().unwrap()).collect()
}

#[test]
fn a_peptides_torsions_have_their_standard_names_and_values() {
    let (folder, angles) = (Folder::new(), angles(0, 800, [0.5; 3]));
    folder.write("run.gro", dipeptide(&angles));
    let result = folder.json("explain run.gro --atoms heavy --out out");
    assert_eq!(names(&result), ["phi_ALA2", "psi_ALA2"]);
    assert!(result["memory"].is_null());
    for (line, [phi, psi, _]) in folder.read("out/selected.csv").lines().skip(1).zip(&angles) {
        let found = Vec::from_iter(line.split(',').map(|cell| cell.parse::<f64>().unwrap()));
        assert!(
            (found[0] - phi).abs() < 0.06 && (found[1] - psi).abs() < 0.06,
            "{line}: {phi}, {psi}"
        );
    }
    assert!(folder.read("out/plumed.dat").contains("phi_ALA2: TORSION ATOMS=2,3,4,5"));
    assert_eq!(
        names(&folder.json("explain run.gro --atoms backbone --dictionary PSI_ala2,phi")),
        ["psi_ALA2", "phi_ALA2"]
    );

    // Without names, the bonds tell the backbone.
    let atom = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        let [x, y, z] = [3, 4, 5].map(|k| 10.0 * words[k].parse::<f64>().unwrap());
        format!("{} {x:.4} {y:.4} {z:.4}\n", &words[1][..1])
    };
    let text = folder.read("run.gro");
    let frames = Vec::from_iter(text.lines())
        .chunks(16)
        .map(|lines| format!("13\n\n{}", String::from_iter(lines[2..15].iter().copied().map(atom))))
        .collect::<String>();
    folder.write("run.xyz", frames);
    assert_eq!(names(&folder.json("explain run.xyz --atoms heavy")), ["phi_1", "psi_1"]);
    for (atoms, count) in [("protein", 13), ("resid 2", 8), ("resid 1-2 and heavy", 8)] {
        let output = folder
            .command("explain run.gro --json --draws 2")
            .args(["--atoms", atoms])
            .output()
            .unwrap();
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(result["elements"].as_array().unwrap().len(), count, "{atoms}");
    }
}

#[test]
fn slow_motions_come_first_with_the_time_scales_of_their_rates() {
    let (folder, rates) = (Folder::new(), [0.01, 0.04, 0.005]);
    for (seed, name) in ["a.gro", "b.gro"].into_iter().enumerate() {
        folder.write(name, dipeptide(&angles(seed as u64, 12_000, rates)));
    }
    let result = folder.json("explain a.gro --replicas b.gro --stride 2 --lag 5 --out out");
    // The methyl group hops most seldom, but that only swaps equal atoms.
    assert_eq!(
        (names(&result), &result["verdict"]),
        (vec!["phi_ALA2", "psi_ALA2"], &"explained".into())
    );
    assert_eq!(
        (&result["rows"], folder.read("out/slow.csv").lines().next()),
        (&12_000.into(), Some("slow_1,slow_2"))
    );
    for (k, gap) in [0.9, 3.2].into_iter().enumerate() {
        // The autocorrelation of two states falls by 1 − 2·rate in a step, and a frame that is read is two steps.
        // The noise within the wells adds to the variance alone.
        let expected = -5.0 / ((1.0 - 2.0 * rates[k]).powi(10) / (1.0 + 0.04 / (gap * gap))).ln();
        for found in [&result["selected"][k]["time_scale"], &result["slow"]["time_scales"][k]] {
            assert!(
                (found.as_f64().unwrap() / expected - 1.0).abs() < 0.1,
                "{found}, not {expected}"
            );
        }
    }
    folder.write("mixed.gro", dipeptide(&angles(0, 500, [0.5; 3])));
    assert!(folder.run("explain mixed.gro --lag 5").starts_with("No motion was found that lasts"));
    folder.refuses("explain mixed.gro --lag 490", &["--lag", "pairs of rows"]);
    folder.refuses("explain mixed.gro --stride 0", &["--stride"]);
}

#[test]
fn one_rare_flip_is_named_but_not_confirmed() {
    let (folder, mut angles) = (Folder::new(), angles(0, 3000, [0.0, 0.5, 0.5]));
    angles[700..730].iter_mut().for_each(|frame| frame[0] += 3.3);
    folder.write("run.gro", dipeptide(&angles));
    let result = folder.json("explain run.gro --atoms heavy --lag 3");
    assert_eq!((names(&result), &result["verdict"]), (vec!["phi_ALA2"], &"partial".into()));
    assert!(
        folder.run("explain run.gro --atoms heavy").contains("a second well in 1% of the frames")
    );
}

#[test]
fn a_clock_does_not_explain_one_pass_of_a_random_walk() {
    let (folder, mut random, mut place) = (Folder::new(), Seed::new(0).random(), [0.0; 6]);
    let row = |time: usize| {
        place.iter_mut().for_each(|own| *own += random.normal());
        format!("{time} {} {}\n", place.map(|own| own.to_string()).join(" "), (time as f64).sqrt())
    };
    let rows = String::from_iter((0..2000).map(row));
    let arguments = "--columns a,b,c,d,e,f --dictionary clock --intrinsic-dim 1";
    folder.write("COLVAR", format!("#! FIELDS time a b c d e f clock\n{rows}"));
    let timed = folder.json(&format!("explain COLVAR {arguments}"));
    folder.write("plain.txt", format!("id a b c d e f clock\n{rows}"));
    let fit = |result: &Value| result["evidence"]["global_fit"].as_f64().unwrap();
    assert!(
        fit(&folder.json(&format!("explain plain.txt {arguments}"))) > 0.99,
        "neighbours in time flatter it"
    );
    assert!(
        timed["verdict"] != "explained"
            && fit(&timed) < 0.8
            && timed["memory"].as_u64() > Some(100),
        "{timed}"
    );
}

#[test]
fn too_many_rotors_get_a_statement_and_the_hinge() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    let frame = |_| {
        let mut at = vec![array![0.0, 0.0, 0.0], array![1.5, 0.0, 0.0], array![2.05, 1.4, 0.0]];
        for k in 0..40 {
            // Each bond has two near wells, but the middle one swings the halves about.
            let swing = if k == 20 {
                random.uniform(-1.5, 1.5)
            } else {
                0.3 * random.normal().signum() + 0.03 * random.normal()
            };
            at.push(placed([k, k + 1, k + 2].map(|own| &at[own]), 1.53, PI + swing));
        }
        format!(
            "43\n\n{}",
            String::from_iter(
                at.iter().map(|own| format!("C {:.3} {:.3} {:.3}\n", own[0], own[1], own[2]))
            )
        )
    };
    folder.write("chain.xyz", String::from_iter((0..600).map(frame)));
    let result = folder.json("explain chain.xyz --out out");
    assert_eq!(
        (&result["verdict"], names(&result)[0]),
        (&"too_sparse".into(), "torsion_20_21_22_23")
    );
    assert!(folder.read("out/report.html").contains("600 frames are too few"));
}

#[test]
fn a_logs_angles_go_on_circles_and_its_time_is_no_feature() {
    let (folder, mut random) = (Folder::new(), Seed::new(0).random());
    // One well lies across ±π, and on a line would be split in two.
    let psi = Vec::from_iter(
        hopping(&mut random, 200, &[PI, 0.0], 1.0)
            .into_iter()
            .map(|own| own.sin().atan2(own.cos())),
    );
    let rows = |unit: f64| {
        String::from_iter(
            psi.iter().zip(0..).map(|(psi, k)| format!(" {} {}\n", 0.5 * f64::from(k), unit * psi)),
        )
    };
    let head = "#! FIELDS time psi\n#! SET min_psi -pi\n#! SET max_psi pi\n";
    folder.write("COLVAR", format!("{head}{}{head}{}", rows(1.0), rows(1.0)));
    let head = "# made up\n@    title \"Dihedral\"\n@    xaxis  label \"Time (ps)\"\n@TYPE xy\n@ s0 legend \"psi\"\n";
    folder.write("psi.xvg", format!("{head}{}&\n", rows(180.0 / PI).repeat(2)));
    for data in ["COLVAR", "COLVAR --columns psi", "psi.xvg"] {
        let result = folder.json(&format!("certify {data} -k 2 --out out"));
        assert!(
            result["sizes"] == serde_json::json!([200, 200]) && result["optimal"] == true,
            "{data}: {result}"
        );
        assert!(folder.read("out/labels.csv").starts_with("time,"));
        folder.run(&format!("verify out/certificate.json {}", data.split(' ').next().unwrap()));
    }
    let selected = folder.json("explain COLVAR --intrinsic-dim 1")["selected"][0].take();
    assert_eq!((&selected["name"], &selected["period"]), (&"psi".into(), &TAU.into()));
    folder.write("COLVAR", "#! FIELDS time a\n0 1\n1\n");
    folder.refuses("certify COLVAR -k 2", &["line 3", "cut short"]);
}

#[test]
fn sites_and_clashes_outside_the_chosen_atoms_change_nothing() {
    let (folder, dry) = (Folder::new(), dipeptide(&angles(0, 300, [0.5; 3])));
    let water = ["OW", "OW", "MW"]
        .map(|name| format!("    4SOL  {name:>5}    1   5.00000   5.00000   5.00000\n"))
        .concat();
    folder.write("dry.gro", &dry);
    folder.write(
        "wet.gro",
        dry.replace("\n13\n", "\n16\n").replace("9 9 9\n", &format!("{water}9 9 9\n")),
    );
    let loss = |arguments: &str| {
        folder.json(&format!("certify {arguments} -k 2 --max-tier spectral --out out"))["loss"]
            .take()
    };
    assert_eq!(loss("dry.gro --stride 2"), loss("wet.gro --stride 2"));
    assert_eq!(loss("dry.gro --atoms backbone"), loss("wet.gro --atoms backbone"));
    folder.run("verify out/certificate.json wet.gro");
    folder
        .refuses("certify wet.gro -k 2 --features aligned-together", &["atoms 13 and 14", "apart"]);
}

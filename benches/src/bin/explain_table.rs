//! The ManifoldLasso experiments of "Unsupervised Learning: Validation beyond Visualization", and the
//! default settings on real molecules.
//!
//! `explain_table FOLDER [SEEDS]` reads revised MD17's trajectories from FOLDER. Each cell is the
//! number of draws, of 20, that give exactly the right functions.

use std::f64::consts::{PI, TAU};
use std::path::Path;
use std::sync::Arc;

use levelset::explain::{
    Answer, Dictionary, Embedded, Explainer, Findings, Functions, diffusion_coordinates,
};
use levelset::models::{Closure, FiniteDifference};
use levelset::molecule::{
    Family, Features, Featurization, Molecule, Trajectory, read_trajectory, rigid_ethanol,
};
use levelset::{Matrix, Result, Seed, View};

type Bonds = &'static [[usize; 2]];

/// Each file with its rotor bonds.
const MOLECULES: [(&str, Bonds); 5] = [
    ("ethanol.xyz.gz", &[[0, 1], [0, 2]]),
    ("toluene.npz", &[[0, 1]]),
    ("aspirin.xyz.gz", &[[4, 11], [5, 10], [6, 12]]),
    ("paracetamol.xyz.gz", &[[0, 1], [3, 4], [7, 8]]),
    ("benzene.xyz.gz", &[]),
];
const AMBIENT: usize = 49;

/// TSLasso's findings, then ManifoldLasso's.
fn both(settings: &Explainer, x: View, dictionary: &dyn Dictionary) -> Result<[Findings; 2]> {
    let cx = levelset::context();
    let embed = |dim| diffusion_coordinates(x, dim, settings.seed, &cx);
    let embedded = settings.manifold_lasso(x, Embedded::Computed(&embed), dictionary, &cx)?;
    Ok([settings.tslasso(x, dictionary, &cx)?.findings, embedded.findings])
}

/// Whether the answer is one torsion along bonds about each rotor.
fn names_rotors(answer: &Answer, molecule: &Molecule, rotors: Bonds) -> bool {
    let bonds = molecule.bonds();
    let axis = |name: &String| {
        let atoms: Vec<usize> = name.split('_').filter_map(|word| word.parse().ok()).collect();
        let links: Vec<_> =
            atoms.windows(2).map(|at| [at[0].min(at[1]), at[0].max(at[1])]).collect();
        (links.len() == 3 && links.iter().all(|link| bonds.contains(link))).then(|| links[1])
    };
    let mut axes: Vec<_> = answer.functions.iter().map(axis).collect();
    axes.sort_unstable();
    axes.into_iter().eq(rotors.iter().copied().map(Some))
}

fn row(
    name: &str,
    x: View,
    dictionary: &dyn Dictionary,
    dim: usize,
    is_right: &dyn Fn(&Answer) -> bool,
) -> Result<()> {
    let defaults = Explainer::default().with_intrinsic_dim(dim);
    let plain = defaults.clone().with_screen(false).with_refine(false);
    print!("| {name} | {} | {} | {dim} | {} |", x.nrows(), x.ncols(), dictionary.functions().len());
    for settings in [plain, defaults] {
        for findings in both(&settings, x, dictionary)? {
            let right = findings.answers.iter().filter(|answer| is_right(answer));
            print!(" {} |", right.map(|answer| answer.draws).sum::<usize>());
        }
    }
    println!();
    Ok(())
}

/// A roll that is turned into 49 dimensions. Its two coordinates compete with those 49.
fn swiss_roll(noise: f64) -> Result<()> {
    let mut random = Seed::new(0).random();
    let (axes, _) = levelset::context().backend().qr(random.normal_matrix(AMBIENT, 3).view())?;
    let roll = (0..10_000).map(|_| {
        let turn = PI * random.uniform(1.5, 4.5);
        [turn * turn.cos(), random.uniform(0.0, 21.0), turn * turn.sin()]
    });
    let roll = Matrix::from(roll.collect::<Vec<_>>());
    let x = roll.dot(&axes.t()) + noise * random.normal_matrix(roll.nrows(), AMBIENT);
    let intrinsic = Closure::new(AMBIENT, 2, move |x: &[f64], out: &mut [f64]| {
        let at = axes.t().dot(&levelset::ndarray::aview1(x));
        let angle = at[2].atan2(at[0]);
        out.copy_from_slice(&[angle + TAU * ((at[0].hypot(at[2]) - angle) / TAU).round(), at[1]]);
    });
    let names = ["turn", "height"];
    let columns =
        (0..AMBIENT).fold(Functions::default(), |all, j| all.with_column(&format!("x{j}"), j));
    let dictionary =
        columns.with_model(&names, Arc::new(FiniteDifference::new(Arc::new(intrinsic))))?;
    row(&format!("Swiss roll, noise {noise}"), x.view(), &dictionary, 2, &|answer| {
        answer.functions == names
    })
}

fn molecule(trajectory: &Trajectory, features: Features) -> Result<Molecule> {
    Molecule::new(
        trajectory,
        &Featurization::default().with_features(features),
        &levelset::context(),
    )
}

fn talk(read: &dyn Fn(usize) -> Result<Trajectory>) -> Result<()> {
    println!(
        "| Data | n | D | d | p | TSLasso alone | ManifoldLasso alone | TSLasso | ManifoldLasso |"
    );
    println!("|---|{}", "--:|".repeat(8));
    [0.0, 0.2].into_iter().try_for_each(swiss_roll)?;
    let (rigid, ethanol, toluene) =
        (rigid_ethanol(10_000, 0.01, Seed::new(0))?, read(0)?, read(1)?);
    for (name, trajectory, index, features, family) in [
        ("Rigid ethanol", &rigid, 0, Features::Angles, Family::Torsions),
        ("Ethanol", &ethanol, 0, Features::Angles, Family::Torsions),
        ("Toluene", &toluene, 1, Features::Angles, Family::Torsions),
        ("Ethanol", &ethanol, 0, Features::Angles, Family::Quadruples),
        ("Ethanol, aligned", &ethanol, 0, Features::Aligned, Family::Quadruples),
    ] {
        let (molecule, rotors) = (molecule(trajectory, features)?, MOLECULES[index].1);
        let is_right = |answer: &Answer| names_rotors(answer, &molecule, rotors);
        row(name, molecule.features(), &molecule.dictionary(&[family])?, rotors.len(), &is_right)?;
    }
    Ok(())
}

fn defaults(read: &dyn Fn(usize) -> Result<Trajectory>, seeds: u64) -> Result<()> {
    println!(
        "\nThe worst of {seeds} seeds, and in brackets that of the lasso before any screen or refinement.\n"
    );
    println!(
        "| Molecule | Functions | TSLasso | ManifoldLasso | Verdicts |\n|---|--:|--:|--:|---|"
    );
    for (index, (name, rotors)) in MOLECULES.into_iter().enumerate() {
        let molecule = molecule(&read(index)?, Features::Aligned)?;
        let dictionary = molecule.dictionary(&[Family::Bonds])?;
        let (mut worst, mut verdicts) = ([[usize::MAX; 2]; 2], Vec::new());
        for seed in 0..seeds {
            let settings = Explainer::default().with_seed(Seed::new(seed));
            for (found, worst) in
                both(&settings, molecule.features(), &dictionary)?.iter().zip(&mut worst)
            {
                let right =
                    found.answers.iter().find(|answer| names_rotors(answer, &molecule, rotors));
                let [draws, own] =
                    right.map_or([0; 2], |answer| [answer.draws, answer.lasso_draws]);
                *worst = [worst[0].min(draws), worst[1].min(own)];
                verdicts.extend(Some(found.verdict).filter(|verdict| !verdicts.contains(verdict)));
            }
        }
        let cell = |[draws, own]: [usize; 2]| match rotors {
            [] => String::new(),
            _ => format!("{draws} ({own})"),
        };
        println!(
            "| {name} | {} | {} | {verdicts:?} |",
            dictionary.functions().len(),
            worst.map(cell).join(" | ")
        );
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().ok_or("usage: explain_table FOLDER [SEEDS]")?;
    let seeds = arguments.next().map_or(Ok(5), |text| text.parse())?;
    let read = |index: usize| {
        Ok(read_trajectory(
            Path::new(&folder).join(MOLECULES[index].0),
            None,
            &levelset::context(),
        )?
        .0)
    };
    talk(&read)?;
    Ok(defaults(&read, seeds)?)
}

use std::f64::consts::TAU;

use levelset_core::{Matrix, Seed, Trajectory};
use levelset_explain::{
    Dictionary, Explainer, Family, Features, Featurization, Featurizer, Molecule, Verdict,
    rigid_ethanol,
};
use ndarray::{Axis, array, s};

use crate::{context, names};

fn ethanol(frames: usize) -> Trajectory {
    rigid_ethanol(frames, 0.02, Seed::new(0)).unwrap()
}

fn molecule(trajectory: &Trajectory, features: Features) -> Molecule {
    Molecule::new(trajectory, &Featurization::default().with_features(features), &context())
        .unwrap()
}

fn values(molecule: &Molecule, families: &[Family]) -> Matrix {
    let dictionary = molecule.dictionary(families).unwrap();
    let [rows, which] =
        [molecule.features().nrows(), dictionary.functions().len()].map(|n| Vec::from_iter(0..n));
    dictionary.values(molecule.features(), &rows, &which, &context()).unwrap()
}

fn largest(differences: Matrix) -> f64 {
    differences.fold(0.0, |most, value| value.abs().max(most))
}

#[test]
fn every_kind_of_features_finds_the_two_rotors() {
    let families = [Family::Torsions, Family::Angles, Family::Lengths];
    for features in [Features::Aligned, Features::Distances, Features::Angles] {
        let molecule = molecule(&ethanol(1500), features);
        let dictionary = molecule.dictionary(&families).unwrap();
        let settings = Explainer::default().with_draws(4);
        let findings =
            settings.tslasso(molecule.features(), &dictionary, &context()).unwrap().findings;
        let bonds =
            findings.selected.iter().map(|function| &function.atoms.as_ref().unwrap()[1..3]);
        assert_eq!(bonds.collect::<Vec<_>>(), [[0, 1], [0, 2]], "{features}");
        assert_eq!(findings.verdict, Verdict::Explained, "{features}");
    }
}

#[test]
fn all_quadruples_give_the_rotors_and_plumed_counts_from_one() {
    let molecule = molecule(&ethanol(2000), Features::Aligned);
    let settings = Explainer::default().with_draws(3);
    let explain = |family| {
        let dictionary = molecule.dictionary(&[family]).unwrap();
        settings.tslasso(molecule.features(), &dictionary, &context()).unwrap()
    };
    let (bonds, quadruples) = (explain(Family::Bonds), explain(Family::Quadruples));
    assert_eq!(quadruples.findings.dictionary_size, 756);
    let axes = quadruples.findings.selected.iter().map(|it| &it.atoms.as_ref().unwrap()[1..3]);
    assert_eq!(axes.collect::<Vec<_>>(), [[0, 1], [0, 2]], "{:?}", names(&quadruples.findings));
    let text = molecule.plumed_input(&bonds.findings.selected).unwrap();
    assert!(text.contains("torsion_1_0_2_8: TORSION ATOMS=2,1,3,9\n"), "{text}");
}

#[test]
fn measures_have_their_closed_forms_and_torsions_iupacs_sign() {
    // Seen along the bond, the far atom is 60° clockwise from the near one.
    let frame =
        array![[1.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.5, 0.75, 0.75 * 3_f64.sqrt(), 1.5]];
    let chain = molecule(&Trajectory::new(vec![6; 4], frame).unwrap(), Features::Aligned);
    let found = values(&chain, &[Family::Bonds, Family::Angles, Family::Atoms(vec![0, 2])]);
    assert!(largest(found - array![TAU / 6.0, TAU / 4.0, TAU / 4.0, 4.5_f64.sqrt()]) < 1e-12);
}

#[test]
fn gradients_predict_the_change_to_a_nearby_frame() {
    let mut trajectory = ethanol(200);
    let nearby = &trajectory.positions.row(0) + 1e-6 * Seed::new(1).random().normal_matrix(1, 27);
    trajectory.positions.row_mut(1).assign(&nearby.row(0));
    let all = [Family::Torsions, Family::Angles, Family::Distances];
    // Angles do not show a change of size, so they cannot predict distances.
    for (features, count) in
        [(Features::Aligned, 3), (Features::Distances, 3), (Features::Angles, 2)]
    {
        let families = &all[..count];
        let molecule = molecule(&trajectory, features);
        let (x, values) = (molecule.features(), values(&molecule, families));
        let which = Vec::from_iter(0..values.ncols());
        let gradients =
            molecule.dictionary(families).unwrap().gradients(x, &[0], &which, &context());
        let predicted = gradients.unwrap().index_axis(Axis(0), 0).dot(&(&x.row(1) - &x.row(0)));
        let miss = predicted - (&values.row(1) - &values.row(0));
        // Changes are near 1e-6, and second-order terms near 1e-12.
        assert!(largest(miss.insert_axis(Axis(0))) < 1e-9, "{features}");
    }
}

#[test]
fn turning_and_wrapping_in_a_skewed_box_change_nothing() {
    let (plain, mut random) = (ethanol(60), Seed::new(2).random());
    let sides = array![[9.0, 0.0, 0.0], [2.0, 10.0, 0.0], [-1.0, 3.0, 11.0]];
    let mut moved = plain.positions.clone();
    for mut frame in moved.rows_mut() {
        let (sin, cos) = random.uniform(0.0, TAU).sin_cos();
        for mut atom in frame.exact_chunks_mut(3) {
            let turned =
                array![cos * atom[0] - sin * atom[2], atom[1] + 4.0, sin * atom[0] + cos * atom[2]];
            let jumps = array![(), (), ()].mapv(|()| random.index(3) as f64 - 1.0);
            atom.assign(&(turned + jumps.dot(&sides)));
        }
    }
    let cells = Matrix::from_shape_fn((60, 9), |(_, at)| sides[[at / 3, at % 3]]);
    let wrapped = Trajectory::new(plain.elements.clone(), moved).unwrap().with_cells(Some(cells));
    let fitted = molecule(&plain, Features::Aligned);
    assert_eq!(molecule(&wrapped, Features::Aligned).bonds(), fitted.bonds());
    let again = fitted.featurizer().apply(&wrapped, &context()).unwrap();
    assert!(largest(again - fitted.features()) < 1e-10);
}

#[test]
fn a_stiff_molecule_has_no_rotor_and_heavy_atoms_hide_them() {
    let mut stiff = ethanol(100);
    stiff.positions = 0.03 * Seed::new(3).random().normal_matrix(100, 27) + stiff.positions.row(0);
    let heavy = Featurization::default().with_atoms("heavy");
    for molecule in [
        molecule(&stiff, Features::Aligned),
        Molecule::new(&ethanol(100), &heavy, &context()).unwrap(),
    ] {
        let dictionary = molecule.dictionary(&[Family::Bonds]).unwrap();
        let found =
            Explainer::default().tslasso(molecule.features(), &dictionary, &context()).unwrap();
        assert_eq!(found.findings.verdict, Verdict::NoRotor);
    }
}

#[test]
fn collinear_atoms_are_refused_with_their_frame() {
    let mut trajectory = ethanol(100);
    let frame = trajectory.positions.row(42).to_owned();
    let beyond = 1.7 * &frame.slice(s![6..9]) - 0.7 * &frame.slice(s![..3]);
    trajectory.positions.slice_mut(s![42, 24..]).assign(&beyond);
    let molecule = molecule(&trajectory, Features::Aligned);
    let message = molecule.dictionary(&[Family::Bonds]).err().unwrap().to_string();
    assert!(
        message.contains("frame 42") && message.contains("C0, O2, H8 are collinear"),
        "{message}"
    );
}

#[test]
fn a_stored_featurizer_is_confirmed_only_as_it_was_fitted() {
    let (trajectory, cx) = (ethanol(100), context());
    for (features, place) in [
        (Features::Aligned, "/reference/4"),
        (Features::Angles, "/axes/3/5"),
        (Features::Distances, "/links/2/0"),
        (Features::Aligned, "/groups/0/0"),
    ] {
        let mut stored =
            serde_json::to_value(molecule(&trajectory, features).featurizer()).unwrap();
        let open = |stored: &serde_json::Value| {
            serde_json::from_value::<Featurizer>(stored.clone()).unwrap()
        };
        open(&stored).confirm(&trajectory, &cx).unwrap();
        for wrong in [3, 9999] {
            *stored.pointer_mut(place).unwrap() = wrong.into();
            assert!(open(&stored).confirm(&trajectory, &cx).is_err(), "{place}");
        }
    }
}

"""`levelset explain` on simulations of peptides and proteins, against MDAnalysis and deeptime.

    python benches/peers/explain_proteins.py FOLDER [files] [dipeptide] [scale]

Needs MDAnalysis, MDAnalysisTests, OpenMM, deeptime and `cargo build --release`. Simulated frames are kept in FOLDER.
"""

from __future__ import annotations

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import MDAnalysis
import numpy as np
import openmm
import pandas as pd
from command import levelset
from deeptime.decomposition import TICA
from MDAnalysis.analysis.dihedrals import Dihedral
from MDAnalysis.lib.distances import calc_dihedrals
from MDAnalysisTests import datafiles
from numpy.typing import NDArray
from openmm import app

SYSTEMS = {
    "adenylate kinase, DCD": (datafiles.PSF, datafiles.DCD),
    "adenylate kinase, XTC": (datafiles.GRO, datafiles.XTC),
    "adenylate kinase, TRR": (datafiles.GRO, datafiles.TRR),
    "a solvated peptide, AMBER": (datafiles.PRMncdf, datafiles.NCDF),
}
REPLICAS, FRAMES, STEPS_PER_FRAME, LAG = 10, 2500, 50, 3


def explain(folder: Path, *arguments: str | Path) -> tuple[Any, float, float]:
    """The result, the seconds and the peak megabytes."""
    seconds, peak = levelset("explain", *arguments, "--out", folder / "out")
    return json.loads((folder / "out" / "result.json").read_text()), seconds, peak


def standard_atoms(residue: Any) -> dict[str, Any]:
    kinds = ["phi", "psi", "omega", "chi1"]
    found = {kind: getattr(residue, f"{kind}_selection")() for kind in kinds}
    name = f"{residue.resname}{residue.resid}"
    return {f"{kind}_{name}": atoms for kind, atoms in found.items() if atoms}


def files(folder: Path) -> None:
    """Every standard torsion must have MDAnalysis's atoms, and twelve of them its values."""
    for title, (topology, frames) in SYSTEMS.items():
        universe = MDAnalysis.Universe(topology, frames)
        residues = universe.select_atoms("protein and not resname ACE NME").residues
        theirs = {k: v for own in residues for k, v in standard_atoms(own).items()}
        arguments = [frames, "--topology", topology, "--atoms", "protein"]
        # The short run of the peptide has no rotor, so it is given a dimension.
        count = (
            ["--n-functions", "12"] if len(residues) > 9 else ["--intrinsic-dim", "2"]
        )
        result, seconds, peak = explain(folder, *arguments, *count)
        ours = {own.get("name"): own["atoms"] for own in result["torsions"]}
        same = sum(ours.get(name) == list(theirs[name].ix) for name in theirs)
        values = pd.read_csv(folder / "out" / "selected.csv")
        groups = [universe.atoms[own["atoms"]] for own in result["selected"]]
        expected = np.radians(Dihedral(groups).run().results.angles)
        miss = np.abs(np.angle(np.exp(1j * (values.to_numpy() - expected)))).max()
        print(
            f"{title}: {same} of {len(theirs)} torsions have the same atoms; values differ by {miss:.0e} rad; {seconds:.1f} s, {peak:.0f} MB"
        )


def simulate(topology: Path, path: Path, seed: int) -> None:
    """Half a nanosecond in implicit water at 300 K, with a frame every 0.2 ps."""
    start = app.PDBFile(str(topology))
    field = app.ForceField("amber99sbildn.xml", "amber99_obc.xml")
    system = field.createSystem(
        start.topology, constraints=app.HBonds, hydrogenMass=3 * openmm.unit.amu
    )
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.004)
    integrator.setRandomNumberSeed(seed + 1)
    platform = openmm.Platform.getPlatformByName("Reference")
    simulation = app.Simulation(start.topology, system, integrator, platform)
    simulation.context.setPositions(start.positions)
    simulation.minimizeEnergy()
    simulation.step(5000)
    simulation.reporters.append(app.DCDReporter(str(path), STEPS_PER_FRAME))
    simulation.step(FRAMES * STEPS_PER_FRAME)


def time_scales(angles: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """deeptime's, from the cosines and sines of each run's angles."""
    features = [np.hstack([np.cos(run), np.sin(run)]) for run in angles]
    values = TICA(lagtime=LAG).fit_fetch(features).singular_values
    return np.asarray(-LAG / np.log(values[values > 0]))


def dipeptide(folder: Path) -> None:
    topology = folder / "dipeptide.pdb"
    runs = [folder / f"replica{seed}.dcd" for seed in range(REPLICAS)]
    if not runs[-1].exists():
        solute = MDAnalysis.Universe(datafiles.PRMpbc, datafiles.TRJpbc_bz2).atoms[:22]
        solute.dimensions = None
        solute.write(topology, bonds=None)
        for seed, run in enumerate(runs):
            simulate(topology, run, seed)
    for run in runs:
        result = explain(folder, run, "--topology", topology)[0]
        print(run.name, result["verdict"], [own["name"] for own in result["selected"]])
    arguments: list[str | Path] = [
        runs[0],
        "--replicas",
        *runs[1:],
        "--topology",
        topology,
    ]
    result = explain(folder, *arguments, "--lag", str(LAG))[0]
    moving = [own for own in result["torsions"] if own["moves"]]
    atoms = np.array([own["atoms"] for own in moving])
    # Those without a name are the methyl groups.
    symmetry = [1 if "name" in own else 3 for own in moving]
    angles = []
    for run in runs:
        frames = MDAnalysis.Universe(topology, run).trajectory
        measured = [calc_dihedrals(*frame.positions[atoms.T]) for frame in frames]
        angles.append(np.array(measured) * symmetry)
    print("slow:", result["slow"]["time_scales"], "deeptime:", time_scales(angles)[:3])
    for own in result["selected"]:
        column = atoms.tolist().index(own["atoms"])
        theirs = time_scales([run[:, [column]] for run in angles])[0]
        print(f"{own['name']}: {own['time_scale']:.2f} frames; deeptime: {theirs:.2f}")


def write_protein(folder: Path, residues: int, frames: int) -> list[str | Path]:
    """The first residues of adenylate kinase, on random walks along its 98 frames, with noise."""
    universe = MDAnalysis.Universe(datafiles.PSF, datafiles.DCD)
    atoms, random = universe.residues[:residues].atoms, np.random.default_rng(0)
    known = np.array([atoms.positions for _ in universe.trajectory])
    topology, path = folder / f"{residues}.pdb", folder / f"{residues}.dcd"
    atoms.write(topology, bonds=None)
    with MDAnalysis.Writer(str(path), len(atoms)) as writer:
        for step in np.cumsum(random.integers(-9, 10, frames)):
            atoms.positions = known[abs(step % 194 - 97)] + random.normal(
                0, 0.02, known.shape[1:]
            )
            writer.write(atoms)
    return [path, "--topology", topology]


def scale(folder: Path) -> None:
    for residues, frames in [(21, 100), (21, 10_000), (200, 10_000)]:
        inputs = write_protein(folder, residues, frames)
        for more in [[], ["--lag", "5"]]:
            result, seconds, peak = explain(folder, *inputs, *more)
            print(
                f"{residues} residues, {frames} frames {more}: {seconds:.1f} s, {peak:.0f} MB;",
                result["verdict"],
                len(result["selected"]),
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for part in [files, dipeptide, scale]:
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(Path(sys.argv[1]))

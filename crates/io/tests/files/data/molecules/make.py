"""Writes the trajectories beside this script, with MDAnalysis and ParmEd.

Coordinate j of frame i is ((7 i + j²) mod 23) / 2 - 4 ångström.
"""

from pathlib import Path

import MDAnalysis as mda
import numpy as np
import parmed
from MDAnalysis.lib.formats.libdcd import DCDFile
from MDAnalysis.lib.mdamath import triclinic_vectors

HERE = Path(__file__).parent
NAMES = ["N", "H", "CA", "HA", "CB", "HB1", "OG", "HG", "C", "O", "CA", "CL"]
ELEMENTS = ["N", "H", "C", "H", "C", "H", "O", "H", "C", "O", "Ca", "Cl"]
NUMBERS = [7, 1, 6, 1, 6, 1, 8, 1, 6, 8, 20, 17]
BOX = [20.0, 30.0, 40.0, 80.0, 70.0, 60.0]


BONDS = [(0, 1), (0, 2), (2, 3), (2, 4), (4, 5), (4, 6), (6, 7), (2, 8), (8, 9)]


def write_topologies() -> None:
    structure = parmed.Structure()
    residues = [("SER", 12)] * 10 + [("CA", 13), ("CL", 14)]
    for name, symbol, number, residue in zip(NAMES, ELEMENTS, NUMBERS, residues):
        mass = parmed.periodic_table.Mass[symbol]
        atom = parmed.Atom(name=name, type=symbol, atomic_number=number, mass=mass)
        atom.atom_type = parmed.AtomType(symbol, None, mass, number)
        atom.atom_type.set_lj_params(0.1, 1.0)
        structure.add_atom(atom, *residue)
    structure.bond_types.append(parmed.BondType(300, 1.4, structure.bond_types))
    for a, b in BONDS:
        structure.bonds.append(
            parmed.Bond(structure[a], structure[b], structure.bond_types[0])
        )
    for name in ["serine.psf", "serine.prmtop"]:
        structure.save(str(HERE / name), overwrite=True)


def write_with_velocities(universe: mda.Universe) -> None:
    for name, kind in [("serine.trr", "TRR"), ("serine.nc", "NCDF")]:
        with mda.Writer(
            str(HERE / name), 12, format=kind, velocities=True, scale_coordinates=0.5
        ) as writer:
            for step in universe.trajectory:
                step.velocities = np.ones((12, 3))
                writer.write(universe)


def main() -> None:
    frame, column = np.mgrid[:3, :36]
    positions = (((7 * frame + column**2) % 23) / 2 - 4).reshape(3, 12, 3)
    universe = mda.Universe.empty(12, n_residues=3, atom_resindex=[0] * 10 + [1, 2])
    universe.add_TopologyAttr("names", NAMES)
    universe.add_TopologyAttr("resnames", ["SER", "CA", "CL"])
    universe.add_TopologyAttr("resids", [12, 13, 14])
    universe.load_new(positions.astype("f4"), dimensions=np.array(BOX))
    universe.atoms.write(HERE / "serine.gro")
    universe.atoms.write(HERE / "names.pdb")
    universe.add_TopologyAttr("elements", ELEMENTS)
    write_topologies()
    write_with_velocities(universe.copy())
    for extension in ("pdb", "xyz", "xtc", "dcd"):
        universe.atoms.write(HERE / f"serine.{extension}", frames="all")
    universe.atoms[:2].write(HERE / "pair.xtc", frames="all")
    universe.atoms[:2].write(HERE / "pair.xyz")
    with DCDFile(str(HERE / "degrees.dcd"), "w") as file:
        file.write_header("", 12, 0, 1, 1.0, 1)
        for atoms in positions:
            file.write(atoms, np.take(BOX, [0, 5, 1, 4, 3, 2]))
    np.savez_compressed(HERE / "md17.npz", R=positions, z=NUMBERS, r_unit="Ang")
    np.savez_compressed(HERE / "rmd17.npz", coords=positions, nuclear_charges=NUMBERS)
    np.save(HERE / "cell.npy", triclinic_vectors(BOX, dtype=np.float64).reshape(1, 9))


if __name__ == "__main__":
    main()

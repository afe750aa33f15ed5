"""Bemis-Murcko scaffolds: a molecule's rings and the chains between them."""

from pyhybrid.data.names import entry_named
from pyhybrid.data.records import Record
from pyhybrid.data.splits import SCAFFOLD_COLUMN
from pyhybrid.errors import InputError


def add_scaffold(record: Record) -> None:
    """That of the molecule, or for a structure or a graph that of its column `smiles`."""
    from rdkit import Chem, rdBase

    molecule = record.item
    if not isinstance(molecule, str | Chem.Mol):
        molecule = entry_named("smiles", record.columns)
        if not molecule:
            raise InputError("it has no bonds and no `smiles`, which a scaffold split needs")
    with rdBase.BlockLogs():
        try:
            mol = (
                Chem.MolFromSmiles(molecule)
                if isinstance(molecule, str)
                else Chem.RemoveHs(molecule)
            )
        except Chem.MolSanitizeException:
            mol = None
        if mol is not None:
            scaffold = Chem.MurckoDecompose(mol)
            scaffold.UpdatePropertyCache(strict=False)
            Chem.FastFindRings(scaffold)
            smiles = Chem.MolToSmiles(scaffold, isomericSmiles=False)
            record.columns[SCAFFOLD_COLUMN] = smiles or "no rings"
        elif molecule is not record.item:  # Otherwise, making its graph names the cause.
            raise InputError(f"its smiles {molecule[:80]!r} is not valid, so it has no scaffold")

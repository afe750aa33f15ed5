"""SDF, MOL and MOL2 files, through RDKit: structures if they hold geometry, or else molecules."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from pyhybrid._native import to_floats
from pyhybrid.config import InputConfig
from pyhybrid.data.atoms import Structure
from pyhybrid.data.records import Kind, Record, name_in
from pyhybrid.data.text import File
from pyhybrid.errors import InputError, one_line

_FIELD = re.compile(r"^>[^<\n]*<([^\n]*?)>[^\n]*\n((?:(?!>[^<\n]*<)[ \t]*\S.*\n)*)", re.MULTILINE)
_PER_ATOM = re.compile(r"atom\.[di]prop\.(.+)")
_COUNTS = re.compile(r"^[ \d]{6}.*V[23]000", re.MULTILINE)
_V2000 = re.compile(r"(?:.*\n){3}(  [1-9]| \d\d|\d{3})(  \d| \d\d|\d{3}).*V2000")
_MOL2 = "@<TRIPOS>MOLECULE"
_VOTERS = 25  # How many records decide whether a file holds geometry.


def kind(file: File, settings: InputConfig) -> Kind:
    geometric = settings.coordinates
    if geometric is None:
        votes = []
        for block, _ in itertools.islice(_entries(file), _VOTERS):
            with contextlib.suppress(InputError):
                votes.append(_geometry(block) is not None)
            if 2 * max(votes.count(True), votes.count(False)) > _VOTERS:
                break
        geometric = 2 * sum(votes) > len(votes)
    return "structures" if geometric else "molecules"


def read(file: File, settings: InputConfig) -> Iterator[Record]:
    for block, data in _entries(file):
        fields = {key: value.strip() for key, value in _FIELD.findall(data)}
        title = [*block.split("\n", 2), ""][block.startswith(_MOL2)].strip()
        per_atom = {
            match[1]: fields.pop(key) for key in list(fields) if (match := _PER_ATOM.fullmatch(key))
        }
        step = functools.partial(_as_molecule, block)
        if settings.coordinates:
            step = functools.partial(_as_structure, block, per_atom, settings.split == "scaffold")
        columns = {"title": title, **fields} if title else fields
        size = block.count("\n") // 2
        record = Record(None, title or name_in(columns), columns, steps=(step,), size=size)
        if "\nM  END" in data and _COUNTS.search(data):
            record.error = "another molecule follows it with no line `$$$$` between them"
        yield record


def _entries(file: File) -> Iterator[tuple[str, str]]:
    """Each connection table with the text of its data fields."""
    if file.suffix == ".mol2":
        yield from ((f"{text}\n", "") for text in itertools.islice(file.sections(_MOL2), 1, None))
        return
    for section in file.sections(r"\$\$\$\$"):
        text = section.partition("\n")[2] if section.startswith("$$$$") else section
        if text.strip():
            block, end, fields = text.partition("\nM  END")
            yield f"{block}{end}\n", f"{fields}\n"


def _molecule(block: str, sanitize: bool) -> Any:
    from rdkit import Chem, rdBase

    tripos = block.startswith(_MOL2)
    parse = Chem.MolFromMolBlock
    if tripos:
        parse = functools.partial(Chem.MolFromMol2Block, cleanupSubstructures=sanitize)
    with rdBase.BlockLogs():
        try:
            if (mol := parse(block, sanitize=sanitize, removeHs=False)) is not None:
                return mol
            if sanitize and (mol := parse(block, sanitize=False, removeHs=False)) is not None:
                Chem.SanitizeMol(mol)  # Raises with the chemical cause, if there is one.
        except (ValueError, RuntimeError) as error:
            raise InputError(f"RDKit rejects it: {one_line(error)}") from None
    raise InputError(_mol2_fault(block) if tripos else _molfile_fault(block))


def _molfile_fault(block: str) -> str:
    if "\nM  END" not in block:
        return "it has no line `M  END`; is it cut short?"
    if not re.match(r"(.*\n){3}[ \d]{6}", block):
        return "its fourth line does not count the atoms and bonds"
    return "RDKit cannot read its atoms and bonds; check their counts, columns and elements"


def _mol2_fault(block: str) -> str:
    if not re.match(r".*\n.*\n\s*[1-9]", block):
        return "its third line does not count any atoms"
    for section in ("@<TRIPOS>ATOM", "@<TRIPOS>BOND"):
        if not re.search(rf"{section}\s+\d", block):
            return f"its section {section} is missing or empty"
    return "RDKit cannot read its atoms and bonds; check their counts and SYBYL atom types"


def _geometry(block: str) -> Any:
    """The molecule, perhaps without its bonds; None for a drawing."""
    if atoms := _without_bonds(block):
        with contextlib.suppress(InputError):  # The whole block tells the cause.
            mol = _molecule(atoms, sanitize=False)
            if mol.GetConformer().GetPositions()[:, 2].any():
                return mol
    mol = _molecule(block, sanitize=False)
    return mol if _is_geometry(mol, block) else None


def _without_bonds(block: str) -> str:
    """Of a V2000 block whose counts fit its lines; else "". Bonds take half of RDKit's time."""
    if not (counts := _V2000.match(block)):
        return ""
    atoms, bonds = int(counts[1]), int(counts[2])
    lines = block.split("\n", 4 + atoms + bonds)
    if len(lines) < 5 + atoms + bonds or not lines[-1].startswith("M  "):
        return ""
    if lines[-2].startswith("M  ") or "." in lines[4 + atoms]:  # A bond's line has no coordinates.
        return ""
    lines[3] = f"{lines[3][:3]}  0{lines[3][6:]}"
    return "\n".join([*lines[: 4 + atoms], "M  END\n"])


def _is_geometry(mol: Any, block: str) -> bool:
    """Programs also mark drawings as 3D. A flat one is geometry only if it could be: with all its
    hydrogens, and no carbon with four neighbours."""
    if not mol.GetNumConformers():
        return False
    positions = mol.GetConformer().GetPositions()
    if positions[:, 2].any():
        return True
    marked = block.startswith(_MOL2) or block.split("\n", 2)[1][20:22].upper() == "3D"
    if not marked or (len(positions) > 1 and not positions.any()):
        return False
    mol.UpdatePropertyCache(strict=False)
    return not any(
        atom.GetTotalNumHs() or (atom.GetAtomicNum(), atom.GetDegree()) == (6, 4)
        for atom in mol.GetAtoms()
    )


def _as_molecule(block: str, record: Record) -> None:
    record.item = _molecule(block, sanitize=True)


def _as_structure(block: str, per_atom: dict[str, str], with_smiles: bool, record: Record) -> None:
    """Valences are not checked, since the bonds are not used."""
    mol = _geometry(block)
    if mol is None:
        raise InputError("it is a flat drawing, not 3D geometry")
    record.item = structure_of(mol)
    if block.startswith(_MOL2) and mol.GetAtomWithIdx(0).HasProp("_TriposPartialCharge"):
        atoms = map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
        per_atom = {"charge": " ".join([atom.GetProp("_TriposPartialCharge") for atom in atoms])}
    for name, text in per_atom.items():
        try:
            values = to_floats(text.replace("n/a", "nan").split())
            record.set_array(name, values.reshape(mol.GetNumAtoms(), 1))
        except ValueError:
            raise InputError(f"its {name!r} is not a number for each atom") from None
    if with_smiles:
        from rdkit import Chem

        record.columns.setdefault("smiles", Chem.MolToSmiles(_molecule(block, sanitize=True)))


def structure_of(mol: Any) -> Structure:
    """An RDKit molecule's first conformer."""
    from pyhybrid.data.rdkit_tables import elements_of

    return Structure(elements_of(mol), mol.GetConformer().GetPositions())

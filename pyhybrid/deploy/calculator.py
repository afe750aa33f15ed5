"""A trained model as an ASE calculator."""

import os
from collections.abc import Sequence

import ase
import numpy as np
import torch
from ase.calculators import calculator

from pyhybrid.data import Batch
from pyhybrid.data.blocks import build_block
from pyhybrid.data.items import records_of
from pyhybrid.data.names import matching
from pyhybrid.data.records import Record
from pyhybrid.deploy.evaluation import ATOM_ENERGIES, FORCES, VIRIAL, Evaluation
from pyhybrid.deploy.predictor import load
from pyhybrid.deploy.units import EV_PER_UNIT, ev_per_unit
from pyhybrid.errors import InputError
from pyhybrid.nn.committee import LOWER, SPREAD, UPPER
from pyhybrid.replay.evaluations import Replayed


class Calculator(calculator.Calculator):
    """The model of a run folder, in ASE's names and units.

    One that was trained on forces or stress gives both, and the atoms' `energies`. A committee adds
    `energy_spread`, `forces_lower` and so on. `results["targets"]` has every target as `predict`
    names it. Extra inputs are read from `atoms.info` and `atoms.arrays`.
    """

    def __init__(self, run: str | os.PathLike[str]) -> None:
        super().__init__()
        self.predictor = load(run)
        committee = self.predictor.committee.requires_grad_(False)
        profile = committee.profile
        if not (profile.geometric and profile.energy):
            raise InputError(
                f"{os.fspath(run)} is no model of structures with forces, or with a target `energy`"
            )
        if (factor := ev_per_unit(profile)) is None:
            known = ", ".join(EV_PER_UNIT)
            raise InputError(f"the energy's unit {profile.energy.unit!r} is none of {known}")
        self._ev_per_unit, of_atoms = factor, committee.atom_results | {ATOM_ENERGIES, FORCES}
        self._evaluate = Replayed(Evaluation(committee), self.predictor.model, of_atoms)

        # By ASE's name, the result that it stands for.
        names = {"energy": profile.energy.name}
        names |= {target.kind: target.name for target in profile.targets if target.derivative_of}
        endings = (SPREAD, LOWER, UPPER) if len(committee.members) > 1 else ()
        self._sources = {ours + end: name + end for ours, name in names.items() for end in endings}
        self._sources |= {"energy": profile.energy.name, "free_energy": profile.energy.name}
        if profile.differentiated:
            self._sources |= {"energies": ATOM_ENERGIES, "forces": FORCES, "stress": VIRIAL}
        self.implemented_properties = list(self._sources)
        self._last_inputs: dict[str, list[bytes]] = {}

    def check_state(self, atoms: ase.Atoms, tol: float = 1e-15) -> list[str]:
        changes = super().check_state(atoms, tol)
        if not changes and self.predictor.inputs:  # which ASE does not watch
            now = self._inputs_of(self._record_of(atoms.copy()))  # A copy has no calculator to ask.
            changes = [name for name in now if now[name] != self._last_inputs.get(name)]
        return changes

    def calculate(
        self,
        atoms: ase.Atoms | None = None,
        properties: Sequence[str] | None = None,
        system_changes: Sequence[str] = calculator.all_changes,
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        record = self._record_of(self.atoms)
        self._last_inputs, batch = self._inputs_of(record), self._batch_of(record)
        results = self._evaluate(batch)
        self.results = {"targets": {n: x for n, x in results.items() if not n.startswith("@")}}
        if VIRIAL in results:
            results[VIRIAL] *= -batch["inverse_volume"].item()
        for name, source in self._sources.items():
            if source in results and (batch["inverse_volume"] or not name.startswith("stress")):
                values = results[source] * self._ev_per_unit
                per_atom = name.startswith(("forces", "energies"))
                self.results[name] = values if per_atom else values[0]

    def _record_of(self, atoms: ase.Atoms) -> Record:
        of_atoms = self.predictor.model.profile.extras.get("atom_inputs", {})
        return records_of([atoms], of_atoms, coordinates=True)[0]

    def _inputs_of(self, record: Record) -> dict[str, list[bytes]]:
        """Those that the model reads, and not momenta, say, which change at every step."""
        given = record.columns | record.arrays
        return {
            name: [np.asarray(given[key]).tobytes() for key in matching(name, given)]
            for name in self.predictor.inputs
        }

    @torch.inference_mode(False)
    def _batch_of(self, record: Record) -> Batch:
        atoms, cutoff = self.atoms, self.predictor.model.profile.cutoff
        screened = self.predictor.screen(build_block([record], True, cutoff or 0.0, None))
        if screened.errors[0]:
            raise InputError(f"the model cannot take this structure: {screened.errors[0]}")
        volume = atoms.cell.volume if atoms.pbc.any() else 0
        return screened.graphs.batch(np.arange(1)) | {
            "owned": torch.ones(len(atoms), dtype=torch.float64),
            "inverse_volume": torch.tensor([volume and 1 / volume], dtype=torch.float64),
        }

"""One TorchScript file with all that a prediction needs: encoders, statistics and weights."""

import copy
import io
import json
import warnings
from pathlib import Path
from zipfile import ZipFile

import torch
from torch import Tensor, nn

from pyhybrid.data.fields import field
from pyhybrid.deploy.domain import category_names
from pyhybrid.deploy.hydrogens import STRIPPED, StrippedHydrogens
from pyhybrid.files import atomic_path
from pyhybrid.nn import Model, Outputs
from pyhybrid.nn.derivatives import leave_inference_mode, normal_copies, restore_modes
from pyhybrid.nn.geometry import edge_vectors

FORMAT_VERSION = 1


def input_fields(model: Model) -> list[str]:
    """Those that an export requires. Periodic structures add `shifts`, and for stress `cell`."""
    profile = model.profile
    geometry = ["positions"] if profile.geometric else []
    given = [*profile.vocabularies, *geometry, *(profile.layout or ()), *profile.extras]
    return ["ptr", "edge_index", *dict.fromkeys(given)]


class Exported(nn.Module):
    """Maps a batch with edges in any order to float64 predictions by target.

    They are [G] or [N], with a second axis for forces, stress and the probabilities of classes.
    """

    fields: list[str]
    real_fields: list[str]
    edge_fields: list[str]
    graph_targets: list[str]
    atom_targets: list[str]
    node_columns: list[str]
    edge_columns: list[str]

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.format_version = FORMAT_VERSION
        self.cutoff = model.profile.cutoff or 0.0
        self.fields = input_fields(model)
        self.real_fields = [name for name in self.fields if "float" in field(name).dtype]
        self.edge_fields = [n for n in [*self.fields[2:], "shifts"] if field(n).level == "edge"]
        self.outputs = Outputs(model.profile)
        self.stripped = StrippedHydrogens() if model.profile.explicit_hydrogens else None
        self.stripped_message = STRIPPED
        self.needs_cell = model.derivatives is not None and model.derivatives.stress
        self.graph_targets = [target.name for target in model.profile.graph_targets]
        self.atom_targets = [target.name for target in model.profile.atom_targets]
        self.node_columns, self.edge_columns = category_names(model)
        self.molecules_only = len(model.inputs.encoders) > 0 and not model.profile.periodic

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        if self.model.derivatives is None:
            return self._predict(inputs)
        else:
            # Once a function uses autograd, TorchScript saves tensors for it even in the checks.
            recording, inference = leave_inference_mode()
            torch.set_grad_enabled(recording)
            outputs = self._predict(normal_copies(inputs))
            outputs = {name: values.detach() for name, values in outputs.items()}
            restore_modes(recording, inference)
            return outputs

    def _predict(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = self._checked(inputs)
        edges = batch["edge_index"][1].argsort(stable=True)
        if self.cutoff > 0:  # a simulation's neighbour list may reach further
            lengths = torch.linalg.vector_norm(edge_vectors(batch), dim=1)
            if not bool((lengths > 0).all()):
                raise ValueError("two atoms are at the same place, or a coordinate is NaN")
            edges = edges[lengths[edges] < self.cutoff]
        batch["edge_index"] = batch["edge_index"][:, edges]
        for name in self.edge_fields:
            if name in batch:
                batch[name] = batch[name][edges]
        if self.stripped is not None:  # noqa: SIM102 (TorchScript needs this test alone)
            if bool(self.stripped(batch).any()):
                raise ValueError(self.stripped_message)

        per_graph, per_atom = self.model(batch)
        return self.outputs(per_graph, per_atom)

    def _checked(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        batch: dict[str, Tensor] = {}
        for name in self.fields:
            if name not in inputs:
                raise ValueError(f"the input '{name}' is missing")
            batch[name] = inputs[name].double() if name in self.real_fields else inputs[name].long()
            if name != "positions" and not bool(batch[name].isfinite().all()):
                raise ValueError(f"the input '{name}' has a value that is not finite")
        if "shifts" in inputs and self.cutoff > 0:
            if self.molecules_only and bool(inputs["shifts"].any()):
                raise ValueError(
                    "the input is periodic, and the encoders were trained on molecules"
                )
            batch["shifts"] = inputs["shifts"].double()
            if self.needs_cell:
                if "cell" not in inputs:
                    raise ValueError("the input 'cell' is missing")
                batch["cell"] = inputs["cell"].double().reshape(-1, 3, 3)

        ptr, edge_index = batch["ptr"], batch["edge_index"]
        nodes = batch["numbers"].size(0)
        if int(ptr[0]) != 0 or int(ptr[-1]) != nodes or bool((ptr.diff() < 0).any()):
            raise ValueError("ptr must rise from 0 to the number of atoms")
        if edge_index.size(0) != 2 or bool(((edge_index < 0) | (edge_index >= nodes)).any()):
            raise ValueError("edge_index must be [2, edges], and hold numbers of atoms from 0")
        graphs = torch.bucketize(edge_index.contiguous(), ptr, right=True)
        if not torch.equal(graphs[0], graphs[1]):
            raise ValueError("an edge joins two graphs")
        if not torch.equal(edge_index[0].bincount(), edge_index[1].bincount()):
            raise ValueError("edge_index must list each pair in both directions")
        _refuse_unknown(self.model.node_features.unknown(batch), self.node_columns)
        _refuse_unknown(self.model.edge_embedding.features.unknown(batch), self.edge_columns)
        return batch


def _refuse_unknown(unknown: Tensor, columns: list[str]) -> None:
    if unknown.size(0) > 0:
        name, code = columns[int(unknown[0, 1])], int(unknown[0, 2])
        raise ValueError(f"{name} = {code} was not seen in training")


def export_model(model: Model, path: Path) -> None:
    exported = Exported(copy.deepcopy(model)).eval().requires_grad_(False)
    description = {
        "format_version": FORMAT_VERSION,
        "inputs": exported.fields,
        "cutoff": model.profile.cutoff,
        "elements": model.profile.vocabularies["numbers"][0],
        "graph_targets": exported.graph_targets,
        "atom_targets": exported.atom_targets,
        "kinds": {target.name: target.kind for target in model.profile.targets},
        "classes": {t.name: t.classes for t in model.profile.targets if t.classes},
        "extra_inputs": model.profile.extras,
    }
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.*deprecated")
        torch.jit.save(
            torch.jit.script(exported), buffer, {"pyhybrid.json": json.dumps(description)}
        )
    # Torch's debug records would carry this machine's paths to whoever gets the file.
    with atomic_path(path) as scratch, ZipFile(buffer) as full, ZipFile(scratch, "w") as kept:
        for record in full.infolist():
            if not record.filename.endswith(".debug_pkl"):
                kept.writestr(record, full.read(record))

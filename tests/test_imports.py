"""The rules for imports in docs/architecture.md, which ruff cannot express."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["ops", "nn", "reports", "tasks", "data", "replay", "deploy", "training", "tuning"]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in (ROOT / "pyhybrid").rglob("*.py")
}


def names_imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def public_names(tree):
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    return []


IMPORTS = [
    (module, name)
    for module, tree in TREES.items()
    for name in names_imported(tree)
    if name.startswith("pyhybrid.")
]


def test_each_layer_imports_only_from_those_before_it():
    rising = []
    for module, name in IMPORTS:
        own, other = module.split(".")[1], name.split(".")[1]
        if own in LAYERS and other in LAYERS[LAYERS.index(own) + 1 :]:
            rising.append((module, name))
    assert IMPORTS and not rising


def test_a_public_name_comes_from_its_package_outside_that_and_from_its_module_inside():
    public = {
        (module.removesuffix("__init__"), name)
        for module, tree in TREES.items()
        for name in public_names(tree)
        if module != "pyhybrid.__init__"
    }
    wrong = [
        (module, name)
        for module, name in IMPORTS
        for package, offered in public
        if name.startswith(package) and name.endswith(f".{offered}")
        if (name == package + offered) == module.startswith(package)
    ]
    assert public and not wrong

"""What a new user gets wrong, and whether the message leads on."""

import shutil

import pytest

from pyhybrid.training.loop import Loop

BRIEF = ("--epochs", 2, "--layers", 1, "--hidden", 8)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def renamed(table, tmp_path):
    path = tmp_path / "renamed.csv"
    path.write_text(table.read_text().replace("smiles,logp", "Structure,measured log P"))
    return path


def test_the_option_that_a_missing_smiles_column_names_works(command, renamed):
    for arguments in (("train", *BRIEF), ("prepare", "--out", "store.bp")):
        assert "--smiles-column" in command(*arguments, "--data", renamed)[1]
        assert command(*arguments, "--data", renamed, "--smiles-column", "Structure") == (0, "")


def test_a_name_with_spaces_needs_quotes(command, renamed):
    reading = "--data", renamed, "--smiles-column", "Structure"
    _, errors = command("train", *reading, "--target", "measured", "log", "P")
    assert "did you mean 'measured log P', in quotes?" in errors


def test_a_workbook_is_to_be_saved_as_csv(command, tmp_path):
    (tmp_path / "Book.XLSX").write_bytes(b"PK\x03\x04\x14\x00")
    assert "save its sheet as CSV" in command("train", "--data", "Book.XLSX")[1]


def interrupt(*arguments):
    raise KeyboardInterrupt


def test_ctrl_c_in_a_search_names_its_folder(command, table, monkeypatch):
    monkeypatch.setattr("pyhybrid.tuning.winners.find_winner", interrupt)
    _, errors = command("search", "--data", table, "--trials", 0, "--out", "best")
    assert errors == "interrupted; continue with --out best --resume\n"


@pytest.mark.parametrize("members", [1, 2])
def test_ctrl_c_says_how_to_continue(command, table, tmp_path, monkeypatch, members):
    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_epoch", interrupt)
        status, errors = command("train", "--data", table, "--ensemble", members, *BRIEF)
    assert (status, errors) == (130, "interrupted; continue with --out runs/molecules-1 --resume\n")
    assert command("train", *errors.split()[-3:]) == (0, "")
    assert (tmp_path / "runs" / "molecules-1" / "metrics.json").is_file()


def test_predict_names_the_first_record_that_failed(command, molecule_run, tmp_path, capsys):
    (tmp_path / "new.csv").write_text("smiles\nCCO\nCCBr\nxx\n")
    assert command("predict", molecule_run.path, "--data", "new.csv", "--out", "p.csv") == (0, "")
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("2 of them") and "record 2: the element Br" in last


def test_an_export_or_a_study_in_place_of_a_run(command, molecule_run, table, pytestconfig):
    export = pytestconfig.rootpath / "tests" / "formats" / "pna_export_1.pt"
    assert "is an export" in command("predict", export, "--data", table, "--out", "p.csv")[1]
    shutil.copytree(molecule_run.path, "study/scheme-2/seed-1")
    assert "study/scheme-2/seed-1" in command("export", "study", "--out", "model.pt")[1]

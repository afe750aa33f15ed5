from pathlib import Path

from benchmarks.readers import CASES
from benchmarks.readers.case import check_agreement
from pyhybrid.config import InputConfig
from pyhybrid.data.contents import contents_of
from pyhybrid.data.readers import FOLDER_READERS, READERS


def test_every_reader_is_timed_and_agrees_with_its_baselines(tmp_path):
    untimed = {reader.format for reader in (*READERS, *FOLDER_READERS)}
    for number, case in enumerate(CASES):
        (folder := tmp_path / str(number)).mkdir()
        data = case.make(folder, 10)
        ours = case.ours(data)
        for name, read in case.baselines.items():
            check_agreement(case, ours, name, read(data))
        if isinstance(data, Path):
            untimed.discard(contents_of(data, InputConfig()).reader.format)
    assert not untimed

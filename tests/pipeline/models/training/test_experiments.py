import pytest

from msabert.notices import MsabertError
from msabert.pipeline.models.training.plan import grid, variations
from msabert.settings.resolve import resolve
from msabert.settings.training import ExperimentSettings, TrainSettings
from msabert.storage.labels.labels import Task

ACCEPTANCE = Task(name="acceptance", column="acceptance", kind="binary", meaning="")


def test_the_thesis_preset_has_the_published_settings():
    settings = resolve(TrainSettings, {"preset": "thesis"}, {})
    assert (settings.gru_layers, settings.gru_size, settings.gru_dropout) == (3, 1024, 0.5)
    assert (settings.learning_rate, settings.weight_decay, settings.optimizer) == (1e-4, 1e-4, "adam")
    assert (settings.batch_size, settings.epochs, settings.window) == (48, 70, 1)
    assert settings.stream_of("chunked-bert") == "joined"


def test_the_scan_changes_one_setting_at_a_time():
    flags = {"preset": "thesis", "scan": True, "model": "msabert", "seeds": 1, "task": "acceptance"}
    settings = resolve(ExperimentSettings, flags, {})
    [plain] = grid(settings, [ACCEPTANCE])
    changes = [_pairs(run) - _pairs(plain) for run in variations(settings, [plain])]
    # Two other reductions, depths, sizes and learning rates, and three other dropouts.
    assert [len(change) for change in changes] == [1] * 11


def test_the_thesis_experiments_include_the_cpc_input():
    settings = ExperimentSettings()
    plain = grid(settings, [ACCEPTANCE])
    assert len(plain) == 4 * 5
    assert [run.cpc_input for run in variations(settings, plain)] == [True] * 20


@pytest.mark.parametrize("flags", [{"name": "../x"}, {"name": ".."}, {"folds": 1}, {"dropout": 1}])
def test_bad_settings_name_their_flag(flags):
    with pytest.raises(MsabertError, match=f"--{next(iter(flags))}"):
        resolve(TrainSettings, flags, {})


def _pairs(settings):
    return {(name, str(value)) for name, value in settings}

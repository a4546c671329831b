import pytest

from msabert.notices import MsabertError
from msabert.settings.embedding import EmbedSettings
from msabert.settings.flows import BuildSettings
from msabert.settings.resolve import remembered, resolve

SAVED = {"window": 8, "max_tokens": 64, "dtype": "int8"}


def test_a_flag_beats_the_config_which_beats_the_saved_which_beat_the_defaults(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text("\ufeffwindow = 4\nMax-Tokens = 16\nepochs = 3\n", "utf-8")
    found = resolve(EmbedSettings, {"config": config, "window": 2, "dtype": None}, SAVED)
    assert (found.window, found.max_tokens, found.dtype) == (2, 16, "int8")
    assert found.wants_table


def test_the_thesis_preset_beats_the_saved_settings_but_not_a_flag():
    found = resolve(EmbedSettings, {"preset": "thesis", "max_tokens": 99}, SAVED)
    assert (found.window, found.dtype, found.max_tokens) == (1, "float16", 99)


def test_paths_in_a_config_are_relative_to_it(tmp_path):
    (tmp_path / "settings.toml").write_text('files = "week.zip"\ndata = "s3://bucket/x"\n')
    found = resolve(BuildSettings, {"config": tmp_path / "settings.toml"}, {})
    assert (found.files, found.data) == ([str(tmp_path / "week.zip")], "s3://bucket/x")


@pytest.mark.parametrize("text", ["windw = 4", "[embed]\nwindow = 4", "window = "])
def test_a_setting_that_would_be_ignored_is_an_error(tmp_path, text):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(MsabertError, match=r"settings\.toml"):
        resolve(EmbedSettings, {"config": tmp_path / "settings.toml"}, {})


def test_one_off_options_are_not_remembered():
    kept = remembered(resolve(BuildSettings, {"files": "a.zip", "window": 4, "scheduler": "x"}, {}))
    assert kept["window"] == 4
    assert not {"files", "scheduler", "data"} & kept.keys()

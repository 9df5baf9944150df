import pytest

from bench.random_fits import MODELS, SHAPES, outcome


@pytest.mark.parametrize("model", MODELS[:5], ids=lambda model: model.label)
def test_a_fit_is_sound_or_says_why_there_is_none(model):
    found = [outcome(model, SHAPES[0], seed) for seed in range(100)]
    assert not [each for each in found if each.startswith("FAULT")]
    assert found.count("sound") > 70


def test_a_kernel_sum_that_rounds_badly_is_still_conservative():
    assert outcome(MODELS[7], SHAPES[3], 1387) == "sound"

from dataclasses import replace

import numpy as np
import pytest

from physcorr import InputError
from physcorr.sim import billiards, billiards_path, load_scene, save_scene, write_npz


@pytest.mark.parametrize("name", ["plain.toml", "pictured.toml", "a.npz"])
def test_a_scene_damaged_at_random_is_read_or_refused_in_one_line(tmp_path, name):
    rng, path, scene, refusals = np.random.default_rng(0), tmp_path / name, billiards(), 0
    if name == "pictured.toml":
        scene = replace(scene, look=replace(scene.look, background=np.tri(128, dtype=np.uint8)[..., None].repeat(3, 2)))
    if name == "a.npz":
        write_npz(path, scene, *billiards_path(0, 3))
    else:
        save_scene(scene, path)
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(300):
        damaged = whole.copy()
        damaged[rng.integers(len(whole))] = rng.choice(whole)  # one of its own bytes, so that much of it still parses
        path.write_bytes(damaged)
        try:
            loaded = load_scene(path)
            assert np.isfinite([loaded.fps, *loaded.laws.radii]).all() and loaded.laws.radii.min() > 0
        except InputError as error:
            assert name in str(error) and "\n" not in str(error)
            refusals += 1
    assert 0 < refusals < 300

from dataclasses import replace

import numpy as np
import pytest

from physcorr import InputError
from physcorr.sim import Laws, Pendulum, Surface, billiards, billiards_path, load_scene, read_npz, save_scene, write_npz

LAWS = Laws(np.full(5, 0.6), np.arange(1.0, 6), (0.5, -np.inf, 9.5, 9.0), (0.0, 9.8), 0.9, 0.8, 0.1)
LAWS = replace(LAWS, friction=0.3, surfaces=(Surface(1, 4, 6, 7),), pendulums=(Pendulum(3, 5.0, 1.0, 2.5),))


def assert_same_laws(first, second):
    for found, expected in zip(first.physics, second.physics, strict=True):
        np.testing.assert_allclose(found, expected)


def test_a_scene_file_keeps_the_laws_and_the_picture(tmp_path):
    rng, scene = np.random.default_rng(0), billiards()
    look = replace(
        scene.look, background=rng.integers(0, 256, (128, 128, 3), np.uint8), overlay=np.eye(128, dtype=bool)
    )
    save_scene(replace(scene, look=look, laws=LAWS, context=9, view="side"), tmp_path / "scene.toml")
    loaded = load_scene(tmp_path / "scene.toml")
    assert_same_laws(loaded.laws, LAWS)
    assert (loaded.context, loaded.view) == (9, "side")
    for name in ("background", "overlay", "colors", "radii"):
        np.testing.assert_allclose(getattr(loaded.look, name), getattr(look, name))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 2", "format = 3", "format must be 1 to 2"),
        ("friction = 0.0", "friction = -1", "zero or more"),
        ("context = 5", 'view = "front"', "view must be"),
        ("context = 5", "surfaces = 3", "must be a list"),
        ("[look]", "[[surfaces]]\nfrom = [1, 1]\nto = [1, 1]\n[look]", "two different ends"),
        ("[look]", "[[pendulums]]\nball = 5\npivot = [1, 1]\nlength = 2\n[look]", "from 0 to 4"),
        ("[look]", "[[pendulums]]\nball = 0\npivot = [1, 1]\nlength = 0\n[look]", "positive length"),
        ("drag =", "darg =", "unknown key 'darg'"),
        ("\nrestitution = 1.0", "\nrestitution = 1.2", "between 0 and 1"),
        ("fps = 15.0", 'fps = "15"', "fps must be a number"),
        ("fps = 15.0", "fps = nan", "fps must be a number"),
        ("fps = 15.0", "fps = 15,0", "not valid TOML"),
        ("right = 10.0", "right = -1", "no room"),
        ("size = [128, 128]", "size = [128, 64]", "different shapes"),
        ("size = [128, 128]", "size = [90000, 90000]", "from 1 to"),
        ("background = [0, 0, 0]", 'background = "white"', "background must be"),
    ],
)
def test_a_mistake_in_a_scene_file_is_named(tmp_path, old, new, cause):
    save_scene(billiards(), path := tmp_path / "scene.toml")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_scene(path)


def test_a_format_1_file_still_opens(tmp_path):
    (path := tmp_path / "old.toml").write_text(
        "format = 1\nworld_size = [10, 5]\nfps = 24\n[laws]\ngravity = [0, 9]\n"
        "[[balls]]\ncolor = [9, 9, 9]\nradius = 0.5\n[look]\nsize = [64, 32]\n"
    )
    assert_same_laws(load_scene(path).laws, Laws(np.full(1, 0.5), np.ones(1), (0, 0, 10, 5), (0, 9)))


def test_an_npz_keeps_the_path_and_any_further_laws(tmp_path):
    centers, velocities = billiards_path(0)
    write_npz(tmp_path / "a.npz", replace(billiards(), laws=LAWS), centers, velocities)
    record = read_npz(tmp_path / "a.npz")
    assert_same_laws(record.scene.laws, LAWS)
    np.testing.assert_array_equal(record.velocities, velocities)


def test_the_authors_npz_is_read_without_its_pickles_and_turned_to_match_the_clip(tmp_path):
    centers, velocities = billiards_path(0)
    np.savez(
        tmp_path / "a.npz",
        centers=centers * (1, -1) + (0, 10),
        velocities=velocities * (1, -1),
        index_to_radius=np.full(5, 0.7),
        index_to_color=billiards().look.colors / 255,
        world_size=[10, 10],
        fps=[15],
        radii_delta=[-0.05],
        events=np.array([{"kind": "wall"}]),
    )
    record = read_npz(tmp_path / "a.npz").oriented(centers[0])
    assert_same_laws(record.scene.laws, billiards().laws)
    np.testing.assert_allclose([record.centers, record.velocities], [centers, velocities])


def test_a_damaged_or_incomplete_npz_is_named(tmp_path):
    np.savez(path := tmp_path / "a.npz", fps=[15])
    with pytest.raises(InputError, match="lacks the arrays"):
        load_scene(path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="not an NPZ"):
        load_scene(path)

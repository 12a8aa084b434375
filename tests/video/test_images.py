import numpy as np
import pytest
from PIL import ExifTags, Image

from physcorr.errors import InputError
from physcorr.video import GENERATED_MARK, find_clips, open_clip


def save(folder, frames, pattern="{}.png", step=1):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / pattern.format(index * step))


@pytest.mark.parametrize(("pattern", "step"), [("{}.png", 1), ("run7_{:04}.PNG", 1), ("frame ({}).bmp", 5)])
def test_frames_are_read_in_the_order_of_their_numbers(tmp_path, frames, pattern, step):
    save(tmp_path, frames, pattern, step)
    Image.new("RGB", (3, 3)).save(tmp_path / "preview.png")
    (tmp_path / "._0.png").write_text("a resource fork")
    assert np.array_equal(open_clip(tmp_path).read(), frames)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "4.png").unlink(), r"from 3\.png to 5\.png"),
        (lambda folder: (folder / "4.png").write_bytes((folder / "4.png").read_bytes()[:90]), r"4\.png is not a whole"),
        (lambda folder: Image.new("RGB", (3, 3)).save(folder / "4.png"), r"4\.png is not the size"),
        (lambda folder: save(folder, np.zeros((2, 4, 4, 3), np.uint8), "mask{}.png"), "two sequences"),
    ],
)
def test_a_spoilt_folder_names_the_file(tmp_path, frames, spoil, cause):
    save(tmp_path, frames)
    spoil(tmp_path)
    with pytest.raises(InputError, match=cause):
        open_clip(tmp_path).read()


def test_clips_are_found_under_a_folder(tmp_path, frames):
    save(tmp_path / "frames", frames[:3])
    save(tmp_path / "b", frames[:2])
    for name in ("10.mp4", "2.MOV", "2.npz", "._2.MOV", "b/1.gif", "report/1.mp4", f"report/{GENERATED_MARK}"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert [str(path.relative_to(tmp_path)) for path in find_clips(tmp_path)] == [
        "2.MOV",
        "10.mp4",
        "b/1.gif",
        "frames",
    ]


@pytest.mark.parametrize("suffix", ["webp", "png"])
def test_numbered_animations_are_clips_and_not_frames(tmp_path, frames, suffix):
    first, *rest = map(Image.fromarray, frames)
    paths = [tmp_path / f"render_{number:05}_.{suffix}" for number in (1, 2)]
    for path in paths:
        first.save(path, save_all=True, append_images=rest, duration=125, lossless=True)
    assert find_clips(tmp_path) == paths
    assert open_clip(paths[0]).fps == 8
    assert np.array_equal(open_clip(paths[0]).read(), frames)


def test_black_and_white_both_show_on_a_transparent_ground(tmp_path):
    rgba, expected = np.zeros((3, 16, 16, 4), np.uint8), np.full((3, 16, 16, 3), 128)
    for t in range(3):
        rgba[t, t, 2], rgba[t, t, 9] = (0, 0, 0, 255), (255, 255, 255, 255)
        expected[t, t, 2], expected[t, t, 9] = 0, 255
    save(tmp_path / "frames", rgba)
    first, *rest = map(Image.fromarray, rgba)
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=100, disposal=2)
    first.save(tmp_path / "a.png", save_all=True, append_images=rest, duration=100)
    for source in (rgba, tmp_path / "frames", tmp_path / "a.gif", tmp_path / "a.png"):
        assert np.array_equal(open_clip(source).read(), expected)


def test_one_picture_is_a_clip_of_one_frame_and_is_turned_upright(tmp_path, frames):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(frames[0])).save(tmp_path / "a.png", exif=exif)
    for source in (tmp_path / "a.png", frames[0], Image.fromarray(frames[0])):
        assert np.array_equal(open_clip(source).read(), frames[:1])

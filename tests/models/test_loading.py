import json
import os
import re
import socket
from functools import partial

import diffusers
import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from stock_rig import CLIP, FRAMES, SIDE, build, run
from tiny import wan_transformer
from tokenizers.processors import TemplateProcessing

from physcorr import InputError
from physcorr.guidance import Guide, attach
from physcorr.models import adapt, add_lora, load_model, save_lora, sources, to_video

# From diffusers' names to those in Wan's own `WanModel`.
_ORIGINAL_NAMES = {
    r"^scale_shift_table": "head.modulation",
    r"scale_shift_table": "modulation",
    r"^proj_out": "head.head",
    r"condition_embedder\.(time|text)_embedder\.linear_1": r"\1_embedding.0",
    r"condition_embedder\.(time|text)_embedder\.linear_2": r"\1_embedding.2",
    r"condition_embedder\.time_proj": "time_projection.1",
    r"attn1": "self_attn",
    r"attn2": "cross_attn",
    r"to_out\.0": "o",
    r"to_([qkv])": r"\1",
    r"ffn\.net\.0\.proj": "ffn.0",
    r"ffn\.net\.2": "ffn.2",
    r"norm2": "norm3",
}


def original_weights(transformer, prefix=""):
    weights = transformer.state_dict()
    for pattern, name in _ORIGINAL_NAMES.items():
        weights = {re.sub(pattern, name, key): value for key, value in weights.items()}
    return {prefix + key: value for key, value in weights.items()}


def sample(adapter, prompt=None):
    sampling = adapter.sampling(steps=2, frames=FRAMES, size=(SIDE, SIDE), prompt=prompt)
    noise = torch.randn(1, *adapter.noise_shape(sampling), generator=torch.Generator().manual_seed(0))
    return adapter.sample(CLIP[None, : adapter.context_frames], noise, sampling)


def alike(frames, others):
    """Sums round by where a loaded weight lies in memory."""
    return np.abs(frames.astype(int) - others).mean() < 0.01


def saved(pipe, folder):
    pipe.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("name", ["wan", "wan-image", "cogvideox", "ltx-condition", "hunyuan", "animatediff"])
def test_a_saved_pipeline_and_its_lora_load_as_they_were(name, tmp_path):
    folder = saved(build(name), tmp_path / "modèle un")
    adapter = load_model(folder)
    plain = sample(adapter, "a ball")
    assert alike(plain, sample(adapt(build(name)), "a ball"))
    assert not np.array_equal(plain, sample(adapter, "two"))
    for key, weight in add_lora(adapter, rank=2).named_parameters():
        if "lora_B" in key:
            weight.data.normal_()
    save_lora(adapter, tmp_path / "lora")
    tuned = sample(load_model(folder, tmp_path / "lora"), "a ball")
    assert alike(tuned, sample(adapter, "a ball"))
    assert not alike(tuned, plain)


@pytest.mark.parametrize("name", ["wan-video", "cogvideox", "ltx", "hunyuan", "animatediff"])
def test_a_pipeline_saved_without_its_text_encoder_runs_but_takes_no_prompt(name, tmp_path):
    pipe = build(name)
    pipe.register_modules(**{part: None for part in pipe.components if part.startswith(("text_enc", "tokenizer"))})
    adapter = load_model(saved(pipe, tmp_path), dtype="bfloat16")
    assert sample(adapter).shape == (1, *CLIP.shape)
    with pytest.raises(InputError, match="no text encoder"):
        sample(adapter, "a ball")


def test_the_published_setup_has_its_schedule_one_call_a_step_and_two_pinned_slices(tmp_path):
    pipe, steps = build("wan"), []
    pipe.register_modules(text_encoder=None, tokenizer=None)
    adapter = load_model(saved(pipe, tmp_path))
    with attach(adapter, Guide(), steps.append) as trace:
        last = run(adapter.pipe, num_inference_steps=50)
    left = 1 - np.arange(50) / 50
    assert [step.level.sigma for step in steps] == pytest.approx(5 * left / (1 + 4 * left), abs=1e-6)
    assert trace.denoiser_calls == 50
    known = adapter.encode(to_video(CLIP[:5]))
    assert all(torch.equal(each[:, :, :2], known) for each in (last, *(step.replay.calls[0].input for step in steps)))


@pytest.mark.parametrize(
    ("prefix", "dtype"), [("", "float32"), ("model.diffusion_model.", "bfloat16"), ("pipe.dit.", "float32")]
)
def test_a_wan_transformer_is_the_same_from_a_folder_and_from_one_file_with_the_original_names(prefix, dtype, tmp_path):
    transformer = wan_transformer(num_attention_heads=2, attention_head_dim=128, num_layers=2)
    vae = saved(build("wan").vae, tmp_path / "vae")
    save_file(original_weights(transformer, prefix), tmp_path / "wan.safetensors")
    formats = saved(transformer, tmp_path / "transformer"), tmp_path / "wan.safetensors"
    from_folder, from_file = (load_model(each, vae=vae, dtype=dtype) for each in formats)
    torch.testing.assert_close(
        *(each.pipe.transformer.state_dict() for each in (from_folder, from_file)), atol=0, rtol=0
    )
    assert alike(sample(from_folder), sample(from_file))


def test_the_empty_prompt_comes_from_the_text_encoder_beside_the_vae(tmp_path):
    pipe = build("wan")
    pipe.tokenizer.backend_tokenizer.post_processor = TemplateProcessing("$A <unk>", special_tokens=[("<unk>", 1)])
    adapter = load_model(saved(pipe, tmp_path) / "transformer", vae=tmp_path)
    wanted = pipe.encode_prompt("", max_sequence_length=512)[0]
    assert wanted.any() and torch.equal(adapter.blank_prompts(1)["prompt_embeds"], wanted)


def test_heads_of_another_width_need_a_config(tmp_path):
    pipe, file = build("pinned-wan"), tmp_path / "wan.safetensors"
    vae = saved(pipe.vae, tmp_path / "vae")
    save_file(original_weights(pipe.transformer), file)
    with pytest.raises(InputError, match="num_heads"):
        load_model(file, vae=vae)
    (tmp_path / "config.json").write_text(json.dumps({"num_heads": 2}))
    assert alike(sample(load_model(file, vae=vae)), sample(adapt(pipe)))


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def drop_a_weight(path):
    save_file(dict(list(load_file(path).items())[1:]), path, {"format": "pt"})


def pickled(path):
    torch.save(load_file(path), path.with_suffix(".bin"))
    path.unlink()


_WEIGHTS = "diffusion_pytorch_model.safetensors"


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        (f"transformer/{_WEIGHTS}", truncate),
        (f"transformer/{_WEIGHTS}", drop_a_weight),
        (f"transformer/{_WEIGHTS}", pickled),
        (f"vae/{_WEIGHTS}", os.remove),
        ("text_encoder/model.safetensors", truncate),
        ("text_encoder/model.safetensors", drop_a_weight),
        ("model_index.json", truncate),
        ("vae/config.json", truncate),
    ],
)
def test_a_damaged_checkpoint_is_one_line_that_names_it(file, damage, tmp_path):
    damage(saved(build("wan"), tmp_path) / file)
    with pytest.raises(InputError, match=re.escape(str(tmp_path))) as refusal:
        load_model(tmp_path)
    assert "\n" not in str(refusal.value)


def test_other_mistakes_name_their_cure(tmp_path):
    folder, file = saved(build("wan"), tmp_path / "wan"), tmp_path / "other.safetensors"
    save_file({"something.lora_A.weight": torch.zeros(1, 1)}, file)
    (tmp_path / "wan.pth").touch()
    mistakes = {
        "such as .*wan": {"model": tmp_path},
        "name its VAE with --vae": {"model": folder / "transformer"},
        "drop --vae": {"model": folder, "vae": folder},
        "where a WanTransformer3DModel is needed": {"model": folder / "vae", "vae": folder},
        "does not hold one Wan transformer": {"model": file, "vae": folder},
        "not a safetensors file": {"model": tmp_path / "wan.pth", "vae": folder},
        "no weights for this model's denoiser": {"model": folder, "lora": file},
        "the device 'gpu' cannot be used": {"model": folder, "device": "gpu"},
        "the device 'cuda:99' cannot be used": {"model": folder, "device": "cuda:99"},
        "float32 only": {"dtype": "bfloat16"},
    }
    for words, arguments in mistakes.items():
        with pytest.raises(InputError, match=words):
            load_model(**arguments)


def test_a_lora_that_fits_only_in_part_is_refused(tmp_path):
    folder = saved(build("wan"), tmp_path / "wan")
    for name, layers in (("deeper", 2), ("cut", 1)):
        pipe = build("wan")
        pipe.transformer = wan_transformer(num_layers=layers)
        add_lora(adapt(pipe), rank=2)
        save_lora(adapt(pipe), tmp_path / name)
    drop_a_weight(tmp_path / "cut/pytorch_lora_weights.safetensors")
    for name, words in (("deeper", "only 8 of the 16 layers"), ("cut", "incomplete|damaged")):
        with pytest.raises(InputError, match=words):
            load_model(folder, tmp_path / name)


def test_a_decoder_that_is_not_finite_is_refused_before_sampling(tmp_path):
    pipe = build("pinned-wan")
    pipe.vae.decoder.conv_out.bias.data[0] = torch.nan
    with pytest.raises(InputError, match="not finite"):
        load_model(saved(pipe, tmp_path))


def test_a_decoder_and_a_scheduler_that_draw_their_own_noise_still_give_matched_clips():
    pipe = build("ltx")
    pipe.vae = diffusers.AutoencoderKLLTXVideo.from_config(pipe.vae.config, decoder_inject_noise=(True,) * 5).eval()
    pipe.scheduler.register_to_config(stochastic_sampling=True)
    scales = [weight.data.fill_(1) for name, weight in pipe.vae.named_parameters() if "per_channel_scale" in name]
    adapter, before = adapt(pipe), torch.get_rng_state()
    with attach(adapter, Guide(), lambda step: adapter.decode(step.clean)):
        watched = sample(adapter, "a ball")
    assert scales and torch.equal(torch.get_rng_state(), before)
    torch.rand(1)
    assert np.array_equal(watched, sample(adapter, "a ball"))


def test_an_unreachable_hub_is_named_as_the_cause(monkeypatch, tmp_path):
    # The environment may set one so long that the HTTP client's clock overflows.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
    with socket.socket() as closed:  # bound, but not listening
        closed.bind(("127.0.0.1", 0))
        endpoint = "http://{}:{}".format(*closed.getsockname())
        monkeypatch.setattr(sources, "hf_hub_download", partial(hf_hub_download, endpoint=endpoint, cache_dir=tmp_path))
        with pytest.raises(InputError, match="no folder here, and the hub cannot be reached"):
            load_model("someone/model")
        with pytest.raises(InputError, match="does not exist"):
            load_model(tmp_path / "absent")

"""Tiny random stock pipelines, with the real ones' layouts, compression in time, and schedulers."""

import diffusers
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

TEXT = 16
WORDS = ["<pad>", "<unk>", "a", "ball", "balls", "bounces", "falls", "rolls", "red", "blue", "two", "blurry"]
_SIZES = {"hidden_size": TEXT, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1}


def tokenizer():
    core = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", unk_token="<unk>", model_max_length=8
    )


def t5(kind="T5"):
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(WORDS), d_model=TEXT, d_kv=8, d_ff=16, num_layers=1, num_heads=1
    )
    return {"tokenizer": tokenizer(), "text_encoder": getattr(transformers, f"{kind}EncoderModel")(config)}


def clip_text():
    return transformers.CLIPTextModel(
        transformers.CLIPTextConfig(vocab_size=len(WORDS), bos_token_id=0, eos_token_id=2, **_SIZES)
    )


def wan_vae():
    return diffusers.AutoencoderKLWan(
        base_dim=2,
        z_dim=4,
        dim_mult=[1, 2, 2, 2],
        num_res_blocks=1,
        latents_mean=[0.1, -0.2, 0.3, 0.0],
        latents_std=[0.2, 0.3, 0.15, 0.25],
    )


def wan_transformer(channels=4, **more):
    sizes = {"num_attention_heads": 2, "attention_head_dim": 12, "freq_dim": 16, "ffn_dim": 32, "num_layers": 1}
    return diffusers.WanTransformer3DModel(in_channels=channels, out_channels=4, text_dim=TEXT, **sizes | more)


def wan(kind=diffusers.WanPipeline, **more):
    scheduler = diffusers.UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=3)
    return kind(**t5("UMT5"), vae=wan_vae(), scheduler=scheduler, transformer=wan_transformer(), **more)


def wan_image():
    config = transformers.CLIPVisionConfig(image_size=8, patch_size=4, **_SIZES)
    sight = {"image_processor": transformers.CLIPImageProcessorPil(size=8, crop_size=8)}
    pipe = wan(diffusers.WanImageToVideoPipeline, image_encoder=transformers.CLIPVisionModel(config), **sight)
    pipe.transformer = wan_transformer(12, image_dim=TEXT, added_kv_proj_dim=24)
    return pipe


def pinned_wan():
    from physcorr.models.pinned.pipeline import PinnedWanPipeline

    return PinnedWanPipeline.around(wan_transformer(), wan_vae())


def cogvideox():
    transformer = diffusers.CogVideoXTransformer3DModel(
        num_attention_heads=1,
        attention_head_dim=16,
        in_channels=4,
        out_channels=4,
        time_embed_dim=8,
        text_embed_dim=TEXT,
        num_layers=1,
        sample_width=4,
        sample_height=4,
        sample_frames=17,
        use_rotary_positional_embeddings=True,
    )
    vae = diffusers.AutoencoderKLCogVideoX(
        block_out_channels=(2, 4, 4, 4), latent_channels=4, layers_per_block=1, norm_num_groups=1
    )
    scheduler = diffusers.CogVideoXDDIMScheduler(
        prediction_type="v_prediction", timestep_spacing="trailing", rescale_betas_zero_snr=True, clip_sample=False
    )
    return diffusers.CogVideoXPipeline(**t5(), vae=vae, transformer=transformer, scheduler=scheduler)


def ltx(kind=diffusers.LTXPipeline):
    transformer = diffusers.LTXVideoTransformer3DModel(
        8, 8, num_attention_heads=2, attention_head_dim=12, cross_attention_dim=24, num_layers=1, caption_channels=TEXT
    )
    vae = diffusers.AutoencoderKLLTXVideo(
        latent_channels=8,
        block_out_channels=(4, 4, 4, 4),
        decoder_block_out_channels=(4, 4, 4, 4),
        layers_per_block=(1,) * 5,
        decoder_layers_per_block=(1,) * 5,
        patch_size=2,
        timestep_conditioning=kind is diffusers.LTXConditionPipeline,
    )
    vae.latents_mean.uniform_(-0.3, 0.3)
    vae.latents_std.uniform_(0.5, 1)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(
        use_dynamic_shifting=kind is not diffusers.LTXConditionPipeline
    )
    return kind(**t5(), vae=vae, transformer=transformer, scheduler=scheduler)


def hunyuan():
    transformer = diffusers.HunyuanVideoTransformer3DModel(
        in_channels=4,
        out_channels=4,
        num_attention_heads=2,
        attention_head_dim=10,
        num_layers=1,
        num_single_layers=1,
        num_refiner_layers=1,
        text_embed_dim=TEXT,
        pooled_projection_dim=TEXT,
        rope_axes_dim=(2, 4, 4),
    )
    vae = diffusers.AutoencoderKLHunyuanVideo(
        latent_channels=4, block_out_channels=(2, 4, 4, 4), layers_per_block=1, norm_num_groups=1
    )
    llama = transformers.LlamaConfig(vocab_size=len(WORDS), **_SIZES)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=7.0)
    return diffusers.HunyuanVideoPipeline(
        transformers.LlamaModel(llama), tokenizer(), transformer, vae, scheduler, clip_text(), tokenizer()
    )


def animatediff():
    unet = diffusers.UNet2DConditionModel(
        sample_size=4,
        block_out_channels=(8, 8),
        layers_per_block=1,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        cross_attention_dim=TEXT,
        attention_head_dim=2,
        norm_num_groups=2,
    )
    motion = diffusers.MotionAdapter((8, 8), 1, motion_num_attention_heads=2, motion_norm_num_groups=2)
    vae = diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(2, 4, 4, 4),
        norm_num_groups=1,
    )
    scheduler = diffusers.DDIMScheduler(beta_start=0.00085, beta_end=0.012, clip_sample=False, steps_offset=1)
    return diffusers.AnimateDiffPipeline(vae, clip_text(), tokenizer(), unet, motion, scheduler)


BUILDERS = {
    "wan": wan,
    "wan-experts": lambda: wan(transformer_2=wan_transformer(), boundary_ratio=0.7),
    "wan-image": wan_image,
    "wan-image-2.2": lambda: wan(diffusers.WanImageToVideoPipeline, expand_timesteps=True),
    "wan-video": lambda: wan(diffusers.WanVideoToVideoPipeline),
    "pinned-wan": pinned_wan,
    "cogvideox": cogvideox,
    "ltx": ltx,
    "ltx-image": lambda: ltx(diffusers.LTXImageToVideoPipeline),
    "ltx-condition": lambda: ltx(diffusers.LTXConditionPipeline),
    "hunyuan": hunyuan,
    "animatediff": animatediff,
}


def tiny_pipeline(name):
    """A new pipeline, the same each time. All take 17 frames of 32 x 32; `save_pretrained` gives a `--model` folder."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        pipe = BUILDERS[name]()
    for part in pipe.components.values():
        if isinstance(part, torch.nn.Module):
            part.eval()
    pipe.set_progress_bar_config(disable=True)
    return pipe

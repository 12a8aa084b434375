import pytest
from accelerate.state import AcceleratorState

from physcorr.cli import main
from physcorr.dpo.reward.faults import write_planted


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A folder of five cases, each a true clip and its five broken copies."""
    folder = tmp_path_factory.mktemp("planted")
    for seed in range(5):
        write_planted(folder / f"case-{seed}", seed)
    return folder


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, check its status, and return all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        capsys.readouterr()
        code = main(line.split())
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed.err if status else printed.out

    yield run
    AcceleratorState._reset_state(reset_partial_state=True)  # it would keep this test's precision for the process


@pytest.fixture(scope="session")
def tiny_dino(tmp_path_factory):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=56, initializer_range=0.3
    )
    Dinov2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("dino"))
    return folder


@pytest.fixture(scope="session")
def tiny_viewers(tmp_path_factory):
    """Two random LLaVA models, each with its processor."""
    import tokenizers
    import torch
    import transformers

    words = ["<pad>", "<unk>", "<image>", "yes", "no", "Does", "Do", "object", "objects", "vanish", "ball", "bounce"]
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", unk_token="<unk>", extra_special_tokens={"image_token": "<image>"}
    )
    template = "{% for part in messages[0].content %}{{ part.text or '<image>' }} {% endfor %}"
    images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32})
    processor = transformers.LlavaProcessor(images, tokenizer, 16, "default", template, num_additional_image_tokens=1)
    small = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "initializer_range": 0.3}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**small, num_hidden_layers=1, image_size=32, patch_size=16),
        text_config=transformers.LlamaConfig(**small, num_hidden_layers=1, vocab_size=len(words)),
        image_token_index=2,
        vision_feature_layer=-1,
    )
    folders = [tmp_path_factory.mktemp(name) for name in ("teacher", "student")]
    for seed, folder in enumerate(folders):
        torch.manual_seed(seed)
        transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
        processor.save_pretrained(folder)
    return folders

import torch

from physcorr.models.muon import Muon


def test_the_batched_muon_takes_the_steps_that_torchs_does():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(16, 24), (16, 24), (32, 8)]]
    ours, theirs = ([weight.clone() for weight in start] for _ in range(2))
    optimizers = (
        Muon(ours, lr=0.1, weight_decay=0.5),
        torch.optim.Muon(theirs, lr=0.1, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for mine, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(mine, other, atol=0.005, rtol=0)  # a step is 0.02; torch's is in bfloat16

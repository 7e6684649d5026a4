"""A decoding step in torch on a GPU. It never waits for the device, so a graph can hold it."""

from types import SimpleNamespace

import torch

if not torch.cuda.is_available():
    raise ImportError(f"torch {torch.__version__} finds no GPU")

INFO = {
    "task": "decoding",
    "version": f"torch {torch.__version__}",
    "device": "cuda",
    "array": "torch",
    "dtypes": ["f32", "f16", "bf16"],
}

step = SimpleNamespace()


def prepare(problem: SimpleNamespace) -> None:
    if problem.settings["constraint"] != "none":
        raise NotImplementedError("torch has no constraints")
    vars(step).update(problem.settings)
    torch.manual_seed(0)


def topk(x: torch.Tensor, k: int, largest: bool, sorted: bool) -> torch.Tensor:
    """Returns each row's token. Only top-p needs the logits in order."""
    if not step.temperature:
        return x.argmax(1, keepdim=True)
    ids = None
    if step.top_k:
        x, ids = x.topk(step.top_k, sorted=step.top_p < 1)
    elif step.top_p < 1:
        x, ids = x.sort(descending=True)
    # In f32, a temperature far from 1 would overflow, or make a NaN of the best logit.
    if 0.01 <= step.temperature <= 100:
        chances = (x.float() / step.temperature).softmax(1)
    else:
        chances = ((x.double() - x.amax(1, keepdim=True)) / step.temperature).softmax(1)
    if step.top_p < 1:
        chances[:, 1:].mul_(chances.cumsum(1)[:, :-1] < step.top_p)
    if step.min_p:
        chances.mul_(chances >= step.min_p * chances.amax(1, keepdim=True))
    # The largest chance over exponential noise is a draw, and needs no sum of the chances.
    drawn = chances.div_(torch.empty_like(chances).exponential_()).argmax(1, keepdim=True)
    return drawn if ids is None else ids.gather(1, drawn)

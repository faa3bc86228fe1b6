"""What is asked of a trained module, one chunk of encoded rows at a time."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from mia_engine.models.file.networks.network import Gradients
from mia_engine.models.file.networks.torch_gradients import module_gradients
from mia_engine.models.gradient_norms import gradient_norms
from mia_engine.models.recipes.networks.device import device_name, repeatable
from mia_engine.models.recipes.networks.modules import AsImages

# In standard deviations of the target. float32 cannot tell a smaller error from none.
SMALLEST_ERROR = 1e-6


def frozen(module: nn.Module, state: Mapping[str, np.ndarray]) -> nn.Module:
    """The module with these weights, in eval mode, so that no record's answer affects another's."""
    module.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    return module.eval().requires_grad_(False)


def logits(module: nn.Module, features: np.ndarray) -> np.ndarray:
    with repeatable(), torch.no_grad():
        return module(torch.from_numpy(features).to(device_name())).cpu().numpy()


def weight_gradient_norms(module: nn.Module, features: np.ndarray) -> np.ndarray:
    for layer in module.modules():
        if isinstance(layer, AsImages):
            layer.memory_format = torch.contiguous_format  # vmap can make no other.
    with repeatable():
        return gradient_norms(module, torch.from_numpy(features).to(device_name()))


def weight_gradients(module: nn.Module, features: np.ndarray, labels: np.ndarray) -> Gradients:
    with repeatable():
        return module_gradients(
            module, module, torch.from_numpy(features).to(device_name()), labels
        )


def confidence_gradient(module: nn.Module, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The gradient of φ = log p_y − log Σ_{c≠y} p_c (Carlini et al.) in each row's features.

    In logits φ is z_y − logsumexp of the others, which does not vanish when p_y rounds to 1.
    """
    with repeatable(), torch.enable_grad():
        rows = torch.from_numpy(features).to(device_name()).requires_grad_()
        scores = module(rows)
        is_label = np.asarray(labels)[:, None] == np.arange(scores.shape[1])
        own = torch.from_numpy(is_label).to(scores.device)
        others = scores.masked_fill(own, -torch.inf).logsumexp(dim=1)
        (gradient,) = torch.autograd.grad((scores * own).sum() - others.sum(), rows)
    return gradient.cpu().numpy()


def closeness_gradient(module: nn.Module, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The gradient of a regressor's φ = −log |error|, smoothed to stay finite at an exact fit."""
    with repeatable(), torch.enable_grad():
        rows = torch.from_numpy(features).to(device_name()).requires_grad_()
        values = module(rows)
        (slope,) = torch.autograd.grad(values.sum(), rows)
    error = values.detach().cpu().numpy().astype(np.float64) - targets[:, None]
    return slope.cpu().numpy() * -error / (error**2 + SMALLEST_ERROR**2)

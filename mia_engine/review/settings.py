"""The sections of a spec that ask for more than scores."""

from mia_engine.settings import Settings, setting


class DecisionSettings(Settings):
    fpr: float = setting(
        0.01,
        "The share of non-members that the attacker will accept accusing wrongly.",
        stops=(0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2),
        low=0,
        high=0.5,
        label="Tolerated FPR",
    )


class StudySettings(Settings):
    indicators: bool = setting(
        False,
        "Try every indicator that suits each likelihood-ratio attack, as in Ali et al.'s Table I.",
        label="Compare indicators",
    )
    transfer_models: int = setting(
        0,
        "Train this many new models on the same members, and attack each with what was prepared "
        "for the target.",
        low=0,
        high=20,
        label="Transfer to new models",
    )
    transfer_l2: float = setting(
        0.0,
        "The new networks' L2 penalty; 0 keeps the target's.",
        stops=(0, 1e-4, 1e-3, 1e-2, 1e-1),
        label="Their L2 penalty",
    )
    transfer_epsilon: float = setting(
        0.0,
        "Train the new networks with DP-SGD at this ε; 0 trains them as the target was.",
        stops=(0, 0.5, 1, 1.56, 2, 4, 8),
        high=100,
        label="Their DP ε",
    )

"""LiRA (Carlini et al.), EMIA (Ye et al.), and AMIA and E-AMIA (Ali et al.)."""

from mia_engine.attacks.attack import Attack
from mia_engine.attacks.likelihood.settings import (
    AdversarialSettings,
    OfflineSettings,
    OnlineSettings,
)
from mia_engine.attacks.likelihood.stages import Preparation

PREPARATIONS = {
    "lira-offline": Preparation(online=False),
    "lira-online": Preparation(online=True),
    "emia": Preparation(online=False, soft=True),
    "amia": Preparation(online=True),
    "e-amia": Preparation(online=True, soft=True),
}


def _attack(name: str, title: str, summary: str, settings: type[OfflineSettings]) -> Attack:
    stages = PREPARATIONS[name]
    return Attack(name, title, summary, settings, stages.run, stages.needs, stages.seconds)


LIRA_OFFLINE = _attack(
    "lira-offline",
    "LiRA offline",
    "Asks whether the model is surer of a record than look-alike models that never saw it.",
    OfflineSettings,
)
LIRA_ONLINE = _attack(
    "lira-online",
    "LiRA online",
    "Asks whether the model answers like the look-alikes that saw a record, or those that did not.",
    OnlineSettings,
)
EMIA = _attack(
    "emia",
    "EMIA",
    "As LiRA offline, with look-alikes that copy the model's answers on other records.",
    OfflineSettings,
)
AMIA = _attack(
    "amia",
    "AMIA",
    "As LiRA online, after nudging each record to where having seen it shows most.",
    AdversarialSettings,
)
E_AMIA = _attack(
    "e-amia",
    "E-AMIA",
    "As AMIA, with look-alikes that also copy the model's answers on other records.",
    AdversarialSettings,
)

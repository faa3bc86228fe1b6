"""The attacks that can be run by name. They run in this order, the cheapest first."""

from mia_engine.attacks import (
    attribute,
    colluding,
    ensemble,
    learned,
    likelihood,
    loss,
    rmia,
    shokri,
    stacked,
    thresholds,
)

ATTACKS = {
    attack.name: attack
    for attack in (
        loss.LOSS,
        thresholds.ZERO_ONE,
        thresholds.GAUSSIAN_ERROR,
        learned.LEARNED,
        attribute.ATTRIBUTE,
        colluding.COLLUDING,
        likelihood.LIRA_OFFLINE,
        likelihood.LIRA_ONLINE,
        rmia.RMIA,
        stacked.STACKED,
        shokri.SHOKRI,
        ensemble.ENSEMBLE,
        likelihood.AMIA,
        likelihood.EMIA,
        likelihood.E_AMIA,
    )
}

"""The attacks that can be run by name. They run in this order, the cheapest first."""

from mia_engine.attacks import ensemble, learned, likelihood, loss, rmia, shokri, stacked

ATTACKS = {
    attack.name: attack
    for attack in (
        loss.LOSS,
        learned.LEARNED,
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

"""The attacks that can be run by name. They run in this order, the cheapest first."""

from mia_engine.attacks import (
    attribute,
    colluding,
    ensemble,
    equations,
    file_contents,
    label_only,
    learned,
    likelihood,
    loss,
    quantile,
    rmia,
    shokri,
    stacked,
    thresholds,
    tokens,
    white_box,
)

ATTACKS = {
    attack.name: attack
    for attack in (
        loss.LOSS,
        thresholds.ZERO_ONE,
        thresholds.GAUSSIAN_ERROR,
        file_contents.FILE_CONTENTS,
        tokens.ZLIB,
        tokens.MIN_K,
        tokens.REFERENCE,
        tokens.EZ,
        tokens.WBC,
        tokens.CALIBRATED,
        learned.LEARNED,
        quantile.QUANTILE,
        attribute.ATTRIBUTE,
        colluding.COLLUDING,
        likelihood.LIRA_OFFLINE,
        likelihood.LIRA_ONLINE,
        rmia.RMIA,
        stacked.STACKED,
        equations.EQUATIONS,
        shokri.SHOKRI,
        label_only.LABEL_ONLY,
        stacked.STACKED_GUESS,
        white_box.WHITE_BOX,
        ensemble.ENSEMBLE,
        likelihood.AMIA,
        likelihood.EMIA,
        likelihood.E_AMIA,
    )
}

"""The models that can be trained by name."""

from mia_engine.models import colluding, geometric, language, networks, trees

MODELS = {
    recipe.name: recipe
    for recipe in (
        geometric.LOGISTIC_REGRESSION,
        trees.DECISION_TREE,
        trees.RANDOM_FOREST,
        trees.GRADIENT_BOOSTING,
        trees.XGBOOST,
        geometric.KNN,
        geometric.SVM,
        colluding.with_colluding(networks.MLP, colluding.ColludingMlpSettings),
        geometric.RIDGE,
        colluding.with_colluding(networks.CNN, colluding.ColludingCnnSettings),
        language.TRANSFORMER,
        language.PROMPTED_LM,
    )
}

"""The models that can be trained by name."""

from mia_engine.models import geometric, networks, trees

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
        networks.MLP,
        networks.CNN,
    )
}

from mia_engine.models.adapters.classes import head_columns, label_columns

__all__ = ["head_columns", "label_columns"]

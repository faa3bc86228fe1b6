from mia_engine.models.adapters.classes import head_classes, order_facts

__all__ = ["head_classes", "order_facts"]

"""scikit-learn estimators over `grow`, and scikit-learn's own trees as `Tree`s."""

from dtree_fp.sklearn.conversion import from_sklearn
from dtree_fp.sklearn.estimators import TreeClassifier, TreeRegressor
from dtree_fp.sklearn.tuned import TunedTreeClassifier, TunedTreeRegressor

__all__ = [
    "TreeClassifier",
    "TreeRegressor",
    "TunedTreeClassifier",
    "TunedTreeRegressor",
    "from_sklearn",
]

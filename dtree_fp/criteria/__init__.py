"""A catalogue of published split criteria, written only with the public API.

Each is a score for `dt.grow`, or a function that makes one. `absolute_error` and `lookahead` need
more than sums, so they are recipes over `dt.build`, from a dataset to a tree.

>>> from dtree_fp.criteria import twoing
>>> dt.grow(penguins, twoing).split.feature
'flipper_length_mm'
"""

from dtree_fp.criteria.absolute import absolute_error
from dtree_fp.criteria.contingency import chi_square, hellinger, kolmogorov_smirnov, twoing
from dtree_fp.criteria.impurities import dkm, misclassification, renyi, tsallis
from dtree_fp.criteria.information import eg2, fairness_gain, mantaras
from dtree_fp.criteria.looking_ahead import lookahead
from dtree_fp.criteria.regression import multi_output_variance, poisson, second_order
from dtree_fp.criteria.uplift import uplift_euclidean, uplift_kl

__all__ = [
    "absolute_error",
    "chi_square",
    "dkm",
    "eg2",
    "fairness_gain",
    "hellinger",
    "kolmogorov_smirnov",
    "lookahead",
    "mantaras",
    "misclassification",
    "multi_output_variance",
    "poisson",
    "renyi",
    "second_order",
    "tsallis",
    "twoing",
    "uplift_euclidean",
    "uplift_kl",
]

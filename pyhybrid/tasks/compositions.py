"""What the elements alone explain of a target."""

import numpy as np

from pyhybrid.nn.profile import ELEMENTS


class Compositions:
    """The count of each element in each training graph."""

    def __init__(self, numbers: np.ndarray, sizes: np.ndarray) -> None:
        self.numbers, self.sizes = numbers, sizes
        self.elements, column = np.unique(numbers, return_inverse=True)
        cells = np.arange(len(sizes)).repeat(sizes) * len(self.elements) + column
        counts = np.bincount(cells, minlength=len(sizes) * len(self.elements))
        self.counts = counts.reshape(len(sizes), -1).astype(float)

    def fit_sum(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """References by atomic number whose sums fit the labels, and the residuals."""
        known = ~np.isnan(labels)
        labels, sizes = labels[known], self.sizes[known]
        # About the mean per atom, so that elements which the fit cannot tell apart stay near it.
        per_atom = labels.sum() / sizes.sum()
        by_element, residuals = _fit(self.counts[known], labels - per_atom * sizes)
        references = np.full(ELEMENTS + 1, per_atom)
        references[self.elements] += by_element
        return references, residuals

    def is_extensive(self, labels: np.ndarray) -> bool | None:
        """Whether a sum over atoms fits the labels better than a mean; None if the two tie, as
        they do when all graphs have one size."""
        _, of_sum = self.fit_sum(labels)
        known = ~np.isnan(labels)
        labels, fractions = labels[known], self.counts[known] / self.sizes[known, None]
        _, of_mean = _fit(fractions, labels - labels.mean())
        tolerance = 1e-6 * labels.std() + 1e-14 * np.abs(labels).max()
        gain = of_mean.std() - of_sum.std()
        return None if abs(gain) <= tolerance else bool(gain > 0)

    def fit_atoms(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each element's mean label, and the residuals."""
        known = ~np.isnan(labels)
        labels, numbers = labels[known], self.numbers[known]
        counts = np.bincount(numbers, minlength=ELEMENTS + 1)
        means = np.bincount(numbers, labels, ELEMENTS + 1) / counts.clip(1)
        references = np.where(counts > 0, means, labels.mean())
        return references, labels - references[numbers]


def _fit(design: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    coefficients = np.linalg.lstsq(design, labels, rcond=1e-10)[0]
    return coefficients, labels - design @ coefficients

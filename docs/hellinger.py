"""wordgauss train DATASET --out MODEL --energy-file docs/hellinger.py --energy hellinger"""

from wordgauss import Density, register_energy
from wordgauss.energies import Array, log_overlap


@register_energy("hellinger")
def log_affinity(f: Density, g: Density) -> Array:
    """log ∫ √(f g) between single Gaussians: the log of one less the squared Hellinger distance.

    A Gaussian's root is a multiple of the Gaussian with twice its covariance.
    """
    f, g = (h._replace(covariances=2 * h.covariances) for h in (f, g))
    return log_overlap(f, g) - 0.5 * (log_overlap(f, f) + log_overlap(g, g))

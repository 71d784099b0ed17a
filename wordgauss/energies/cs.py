"""The Cauchy-Schwarz divergence."""

from wordgauss.energies.definition import EnergyDefinition, Fused, Tuning
from wordgauss.energies.density import Array, Density
from wordgauss.energies.el import log_overlap, overlap_term


def negative_cs(f: Density, g: Density) -> Array:
    """log(⟨f, g⟩ / √(⟨f, f⟩ ⟨g, g⟩)): the log of the cosine between two densities."""
    return log_overlap(f, g) - 0.5 * (log_overlap(f, f) + log_overlap(g, g))


DEFINITION = EnergyDefinition(
    name="cs",
    summary="the Cauchy-Schwarz divergence",
    formula=negative_cs,
    fused=Fused(overlap_term, own=-0.5),
    tuning=Tuning(margin=0.7),  # el's, which weighs a distance alike
)

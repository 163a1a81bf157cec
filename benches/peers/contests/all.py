"""Every contest, by name."""

from . import clusters, embeddings, factors, holes, lasso, layouts, neighbors, networks

CONTESTS = {
    **factors.CONTESTS,
    **networks.CONTESTS,
    **clusters.CONTESTS,
    **neighbors.CONTESTS,
    **embeddings.CONTESTS,
    **layouts.CONTESTS,
    **lasso.CONTESTS,
    **holes.CONTESTS,
}

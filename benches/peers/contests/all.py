"""Every contest, by name."""

from . import (
    clusters,
    embeddings,
    factors,
    holes,
    kmeans,
    lasso,
    layouts,
    main_job,
    neighbors,
    networks,
)

CONTESTS = {
    **main_job.CONTESTS,
    **factors.CONTESTS,
    **networks.CONTESTS,
    **kmeans.CONTESTS,
    **clusters.CONTESTS,
    **neighbors.CONTESTS,
    **embeddings.CONTESTS,
    **layouts.CONTESTS,
    **lasso.CONTESTS,
    **holes.CONTESTS,
}

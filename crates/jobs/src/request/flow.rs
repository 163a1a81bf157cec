//! The options of `flow`, which choose between its two jobs.

use clap::Args;
use levelset_core::{Result, Setting};
use levelset_flow::{DirectedEmbedding, FlowAnalysis, GraphFlow};

use crate::flow::{FlowJob, GraphFlowJob};
use crate::job::{refuse, require};
use crate::runner::AnyJob;

/// `flow`, on points or on a directed graph.
#[derive(Debug, Args)]
pub struct FlowRequest {
    #[command(flatten)]
    points: FlowJob,
    /// The data is a directed graph, with the columns source, target and optionally weight. A weight may be
    /// negative or missing.
    #[arg(long, help_heading = "Directed graphs")]
    graph: bool,
    #[command(flatten)]
    embedding: DirectedEmbedding,
    /// Skips the loops and the decomposition, which need the triangles.
    #[arg(long, help_heading = "Directed graphs")]
    embed_only: bool,
}

impl FlowRequest {
    fn check(&self) -> Result<()> {
        let (points, settings, embedding) = (&self.points, &self.points.settings, &self.embedding);
        if !self.graph {
            let default = DirectedEmbedding::default();
            let for_graphs = [
                ("n_components", embedding.n_components != default.n_components),
                ("bandwidth", embedding.bandwidth != default.bandwidth),
                ("regularize", embedding.regularize.is_some()),
                ("embed_only", self.embed_only),
            ];
            return require(Setting::new("graph"), &for_graphs);
        }
        let default = FlowAnalysis::default();
        let for_points = [
            ("position", !points.position.is_empty()),
            ("vector", !points.vector.is_empty()),
            ("track", points.track.is_some()),
            ("time", points.time.is_some()),
            ("no_time", points.no_time),
            ("lon_lat", points.lon_lat.is_some()),
            ("eigenflows", points.eigenflows),
            ("scale", settings.scale.is_some()),
            ("landmarks", settings.landmarks.is_some()),
            ("intrinsic_dim", settings.intrinsic_dim.is_some()),
            ("n_eigenvalues", settings.n_eigenvalues != default.n_eigenvalues),
        ];
        refuse("a graph", &for_points)?;
        refuse("a graph", &points.preparation.given())?;
        let for_triangles = [
            ("smoothing", self.embed_only && settings.smoothing.is_some()),
            ("max_triangles", self.embed_only && settings.max_triangles != default.max_triangles),
        ];
        refuse(Setting::new("embed_only"), &for_triangles)
    }

    pub(super) fn job(self) -> Result<Box<dyn AnyJob>> {
        self.check()?;
        if !self.graph {
            return Ok(Box::new(self.points));
        }
        let FlowJob { data, settings, reading, shown, destination, .. } = self.points;
        let decomposition = GraphFlow::default()
            .with_smoothing(settings.smoothing)
            .with_max_triangles(settings.max_triangles)
            .with_seed(settings.seed);
        let mut job = GraphFlowJob::new(data)
            .with_embedding(self.embedding.with_seed(settings.seed))
            .with_decomposition((!self.embed_only).then_some(decomposition))
            .with_destination(destination);
        (job.reading, job.shown) = (reading, shown);
        Ok(Box::new(job))
    }
}

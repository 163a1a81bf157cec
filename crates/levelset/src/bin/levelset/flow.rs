//! The arguments of `flow`.

use std::path::PathBuf;

use clap::Args;
use levelset::flow::{
    DirectedEmbedding, FlowAnalysis, FlowJob, FlowResult, GraphFlow, GraphFlowJob,
};
use levelset::internal::Given;
use levelset::{Context, Error, Result, Seed};

use crate::args::Common;
use crate::commands::destination;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Flow {
    /// The points, as a table or an array, or with --graph the edges
    data: PathBuf,
    /// Write field.csv, the other tables, result.json and report.html here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The strength of the smoothing, a squared length; 0 for none [default: cross-validated]
    #[arg(long, value_name = "ALPHA")]
    smoothing: Option<f64>,
    /// Refuse to build more triangles than this, at about 100 bytes each [default: 10000000]
    #[arg(long, value_name = "N")]
    max_triangles: Option<usize>,
    #[command(flatten)]
    points: OnPoints,
    #[command(flatten)]
    edges: OnEdges,
}

#[derive(Args)]
#[command(next_help_heading = "Points")]
struct OnPoints {
    /// The columns of the positions [default: all that have no other role]
    #[arg(long, value_delimiter = ',', value_name = "X,Y", conflicts_with = "graph")]
    position: Vec<String>,
    /// The columns of a vector at each point; missing ones are filled in
    #[arg(long, value_delimiter = ',', value_name = "U,V", conflicts_with = "graph")]
    vector: Vec<String>,
    /// The column that names each row's trajectory; the velocities are the field
    #[arg(long, value_name = "COLUMN", conflicts_with = "graph")]
    track: Option<String>,
    /// The numbers or dates that order a track [default: a column called time, step, date or the like]
    #[arg(long, value_name = "COLUMN", conflicts_with = "graph")]
    time: Option<String>,
    /// Take each track's rows in file order, one unit of time apart
    #[arg(long, conflicts_with_all = ["time", "graph"])]
    no_time: bool,
    /// Positions are degrees of longitude and latitude, vectors are east and north, and lengths are km [default: if they are named so]
    #[arg(long, conflicts_with = "graph")]
    lon_lat: bool,
    /// Positions are plain numbers, whatever their names
    #[arg(long, conflicts_with_all = ["lon_lat", "graph"])]
    no_lon_lat: bool,
    /// The longest edge; every hole at this scale counts [default: one at which the holes are stable]
    #[arg(long, value_name = "LENGTH", conflicts_with = "graph")]
    scale: Option<f64>,
    /// The points to keep, evenly spread; more show smaller holes and eddies [default: chosen, up to 2000]
    #[arg(long, value_name = "N", conflicts_with = "graph")]
    landmarks: Option<usize>,
    /// The manifold's dimension [default: estimated]
    #[arg(long, value_name = "D", conflicts_with = "graph")]
    intrinsic_dim: Option<usize>,
    /// Eigenvalues to find beyond the zeros; 0 for no spectrum [default: 8]
    #[arg(long, value_name = "N", conflicts_with = "graph")]
    n_eigenvalues: Option<usize>,
    /// Also write eigenflows.csv
    #[arg(long, conflicts_with = "graph")]
    eigenflows: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Directed graphs")]
struct OnEdges {
    /// DATA is a directed graph, with the columns source,target[,weight]; a weight may be negative or missing
    #[arg(long)]
    graph: bool,
    /// Coordinates to return [default: 2]
    #[arg(long, value_name = "M")]
    n_components: Option<usize>,
    /// The h of the kernel that made the weights, if known; it only scales the field [default: 1]
    #[arg(long, value_name = "H")]
    bandwidth: Option<f64>,
    /// Add the mean degree to every degree [default: if a few nodes take up a coordinate]
    #[arg(long, alias = "regularise")]
    regularize: bool,
    /// Never add the mean degree
    #[arg(long, alias = "no-regularise", conflicts_with = "regularize")]
    no_regularize: bool,
    /// Skip the loops and the decomposition, which need the triangles
    #[arg(long, conflicts_with_all = ["smoothing", "max_triangles"])]
    embed_only: bool,
}

impl OnEdges {
    fn regularize(&self) -> Option<bool> {
        (self.regularize || self.no_regularize).then_some(self.regularize)
    }
}

impl Flow {
    fn on_points(&self, common: &Common) -> FlowJob {
        let args = &self.points;
        let settings = FlowAnalysis::default()
            .with_landmarks(args.landmarks)
            .with_scale(args.scale)
            .with_intrinsic_dim(args.intrinsic_dim)
            .given(args.n_eigenvalues, FlowAnalysis::with_n_eigenvalues)
            .with_smoothing(self.smoothing)
            .given(self.max_triangles, FlowAnalysis::with_max_triangles)
            .with_seed(Seed::new(common.seed));
        let time = (args.no_time || args.time.is_some()).then(|| args.time.clone());
        FlowJob::new(&self.data)
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_position(args.position.clone())
            .with_vector(args.vector.clone())
            .given(args.track.as_ref(), FlowJob::with_track)
            .given(time, FlowJob::with_time)
            .given((args.lon_lat || args.no_lon_lat).then_some(args.lon_lat), FlowJob::with_lon_lat)
            .with_eigenflows(args.eigenflows)
            .with_settings(settings)
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
    }

    fn on_edges(&self, common: &Common) -> GraphFlowJob {
        let (args, seed) = (&self.edges, Seed::new(common.seed));
        let embedding = DirectedEmbedding::default()
            .given(args.n_components, DirectedEmbedding::with_n_components)
            .given(args.bandwidth, DirectedEmbedding::with_bandwidth)
            .with_regularize(args.regularize());
        let decomposition = GraphFlow::default()
            .with_smoothing(self.smoothing)
            .given(self.max_triangles, GraphFlow::with_max_triangles);
        GraphFlowJob::new(&self.data)
            .with_columns(common.columns.clone())
            .with_drop_incomplete(common.drop_incomplete)
            .with_embedding(embedding.with_seed(seed))
            .with_decomposition((!args.embed_only).then_some(decomposition.with_seed(seed)))
            .given(self.out.as_ref(), |job, out| job.with_destination(destination(out, common)))
    }

    pub fn run(&self, common: &Common, cx: &Context) -> Result<FlowResult> {
        let OnEdges { graph, n_components, bandwidth, embed_only, .. } = self.edges;
        let regularize = self.edges.regularize();
        let for_graphs =
            n_components.is_some() || bandwidth.is_some() || regularize.is_some() || embed_only;
        match graph {
            true => self.on_edges(common).run(cx),
            false if for_graphs => Err(Error::input(
                "--n-components, --bandwidth, --regularize and --embed-only are for graphs; add --graph, or leave them out",
            )),
            false => self.on_points(common).run(cx),
        }
    }
}

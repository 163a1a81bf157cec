//! Flows on points, and on a graph.

use std::path::PathBuf;

use levelset::flow::{DirectedEmbedding, FlowAnalysis, FlowJob, GraphFlow, GraphFlowJob};
use levelset::internal::Given;
use levelset::{Context, Destination, Result};
use serde::Deserialize;

use super::{Inputs, Request, summary};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OnPoints {
    drop_incomplete: bool,
    data: PathBuf,
    position: Vec<String>,
    vector: Vec<String>,
    track: Option<String>,
    time: Option<String>,
    lon_lat: Option<bool>,
    eigenflows: bool,
    settings: FlowAnalysis,
}

impl Request for OnPoints {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let job = FlowJob::new(inputs.get(self.data))
            .with_drop_incomplete(self.drop_incomplete)
            .with_position(self.position)
            .with_vector(self.vector)
            .given(self.track, FlowJob::with_track)
            .given(self.time.map(Some), FlowJob::with_time)
            .given(self.lon_lat, FlowJob::with_lon_lat)
            .with_eigenflows(self.eigenflows);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OnEdges {
    drop_incomplete: bool,
    data: PathBuf,
    columns: Option<Vec<String>>,
    embedding: DirectedEmbedding,
    decomposition: Option<GraphFlow>,
}

impl Request for OnEdges {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let job = GraphFlowJob::new(inputs.get(self.data))
            .given(self.columns, GraphFlowJob::with_columns)
            .with_drop_incomplete(self.drop_incomplete)
            .with_embedding(self.embedding);
        job.with_decomposition(self.decomposition).with_destination(to).run(cx).map(summary)
    }
}

//! `levelset flow --graph`.

use std::path::Path;

use levelset_core::{Context, Csr, Result, Vector};
use levelset_flow::{DirectedEmbedding, DirectedFit, GraphFlow, GraphFlowFit, Loop};
use levelset_io::{EdgeList, EdgeOptions, Input, Output, TextColumn};

use super::job::Columns;
use super::page;
use super::result::{FlowResult, FoundLoop, GraphFindings};
use crate::Destination;
use crate::job::{Edges, Rows, drop_incomplete_setter, start_reading};

/// Embeds a file of directed edges, and splits their net flow into its parts.
#[derive(Debug, Clone)]
pub struct GraphFlowJob {
    edges: Input,
    columns: Vec<String>,
    drop_incomplete: bool,
    embedding: DirectedEmbedding,
    decomposition: Option<GraphFlow>,
    destination: Option<Destination>,
}

/// The value of `flow` from `source` to `target`. Nothing flows from a node to itself.
fn along(fit: &GraphFlowFit, flow: &Vector, source: u32, target: u32) -> f64 {
    fit.helmholtzian
        .edge_between(source, target)
        .map_or(0.0, |(edge, sign)| sign * flow[edge] + 0.0)
}

/// A negative flow is a weight the other way. An unknown one is as it was filled in.
fn weights(list: &EdgeList, fit: Option<&GraphFlowFit>) -> Result<Csr> {
    let arcs = list.edges.iter().filter_map(|&(source, target, given)| {
        let amount = if given.is_nan() { along(fit?, &fit?.flow, source, target) } else { given };
        Some(if amount < 0.0 { (target, source, -amount) } else { (source, target, amount) })
    });
    Csr::from_triplets(list.nodes.len(), list.nodes.len(), arcs)
}

impl GraphFlowJob {
    /// Reads `source,target[,weight]` from `edges`, and uses the default settings.
    pub fn new(edges: impl Into<Input>) -> Self {
        Self {
            edges: edges.into(),
            columns: Vec::new(),
            drop_incomplete: false,
            embedding: DirectedEmbedding::default(),
            decomposition: Some(GraphFlow::default()),
            destination: None,
        }
    }

    /// Reads these columns as the source, the target and optionally the weight.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<String>) -> Self {
        self.columns = columns;
        self
    }

    drop_incomplete_setter!(drop_incomplete);

    /// Embeds with these settings.
    #[must_use]
    pub fn with_embedding(mut self, settings: DirectedEmbedding) -> Self {
        self.embedding = settings;
        self
    }

    /// Splits the flow with these settings. With `None` it only embeds, which needs no triangles.
    #[must_use]
    pub fn with_decomposition(mut self, settings: Option<GraphFlow>) -> Self {
        self.decomposition = settings;
        self
    }

    /// Writes the results there.
    #[must_use]
    pub fn with_destination(mut self, destination: Destination) -> Self {
        self.destination = Some(destination);
        self
    }

    /// Reads, analyses and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<FlowResult> {
        self.embedding.check()?;
        let files = ["field", "embedding", "edge-flows"];
        let mut output = Destination::prepare(self.destination.as_ref(), [&self.edges], &files)?;
        start_reading(cx)?;
        let options = EdgeOptions::default().with_columns(self.columns.clone()).with_flows(true);
        let Edges { mut list, mut rows, mut nodes } = Edges::new(
            self.edges.name(),
            options.read(&self.edges, cx)?,
            false,
            self.drop_incomplete,
        )?;
        if self.destination.is_some() && self.decomposition.is_some() {
            rows.identifiers = ends(&list);
        }
        Edges::restrict(&mut list, &mut rows, &mut nodes)?;
        let blame = |error| rows.renumbered(error).within(self.edges.display());
        let fit = self.decomposition.as_ref().map(|s| s.fit(list.nodes.len(), &list.edges, cx));
        let fit = fit.transpose().map_err(blame)?;
        let embedded = self.embedding.fit(&weights(&list, fit.as_ref())?, cx).map_err(blame)?;
        let mut result = self.result(&list, fit.as_ref(), &embedded, cx);
        result.dropped_rows = rows.dropped().to_vec();
        result.loops.iter_mut().for_each(|path| nodes.renumber(&mut path.rows));
        let Some(to) = &self.destination else { return Ok(result) };

        write_nodes(&mut output, to, &nodes, fit.as_ref(), &embedded)?;
        if let Some(fit) = &fit {
            // The input is often called edges.csv.
            write_edges(&mut output, &to.table("edge-flows"), &list, &rows, fit)?;
        }
        result.files = to.files(&output);
        let notes = to
            .save(output, &result, || page::of_graph(&result, fit.as_ref(), &embedded, &nodes), cx)?
            .record(&mut result.stamp);
        result.notes.extend(notes);
        Ok(result)
    }

    fn result(
        &self,
        list: &EdgeList,
        fit: Option<&GraphFlowFit>,
        embedded: &DirectedFit,
        cx: &Context,
    ) -> FlowResult {
        let operator = fit.map(|fit| &fit.helmholtzian);
        let mut result =
            FlowResult::new(self.edges.name(), list.edges.len(), operator, list.notes.clone(), cx);
        if let Some(fit) = fit {
            let found = |(path, &circulation): (&Loop, &f64)| FoundLoop {
                length: path.length,
                circulation: Some(circulation),
                rows: path.nodes.clone(),
                nodes: path.nodes.iter().map(|&node| list.nodes[node].clone()).collect(),
            };
            result.loops = fit.loops.loops.iter().zip(&fit.circulations).map(found).collect();
            result.shortest = fit.loops.shortest;
            result.energy = Some(fit.parts.energy);
            result.smoothing = Some(fit.smoothing.clone());
        }
        result.pieces = embedded.pieces.n_clusters();
        result.graph = Some(GraphFindings {
            nodes: list.nodes.len(),
            asymmetry: embedded.asymmetry,
            eigenvalues: embedded.eigenvalues.clone(),
            regularized: embedded.regularized,
            converged: embedded.converged,
            embedding: self.embedding.clone(),
            decomposition: self.decomposition.clone(),
        });
        result
    }
}

fn write_nodes(
    output: &mut Output,
    to: &Destination,
    nodes: &Rows,
    fit: Option<&GraphFlowFit>,
    embedded: &DirectedFit,
) -> Result<()> {
    let axes: Vec<String> = (1..=embedded.coordinates.ncols()).map(|k| format!("y{k}")).collect();
    nodes.write(output, &to.table("embedding"), &axes, embedded.coordinates.view())?;
    let mut table = Columns::default();
    table.add_vectors("field", &axes, embedded.field.clone());
    table.add("density", embedded.density.iter().copied());
    if let Some(fit) = fit {
        table.add("potential", fit.parts.potential.iter().copied());
    }
    table.add("piece", embedded.pieces.labels().iter().map(|&piece| piece.into()));
    table.write(output, &to.table("field"), nodes)
}

fn write_edges(
    output: &mut Output,
    path: &Path,
    list: &EdgeList,
    rows: &Rows,
    fit: &GraphFlowFit,
) -> Result<()> {
    let (mut table, parts) = (Columns::default(), &fit.parts);
    let flows = [&fit.flow, &parts.gradient, &parts.curl, &parts.harmonic];
    for (name, flow) in ["net_flow", "gradient", "curl", "harmonic"].into_iter().zip(flows) {
        table.add(name, list.edges.iter().map(|edge| along(fit, flow, edge.0, edge.1)));
    }
    table.write(output, path, rows)
}

/// The names of each edge's ends. A missing one is empty.
fn ends(list: &EdgeList) -> Vec<TextColumn> {
    let name = |node: u32| list.nodes.get(node as usize).cloned().unwrap_or_default();
    let (sources, targets) = list.edges.iter().map(|edge| (name(edge.0), name(edge.1))).unzip();
    vec![TextColumn::new("source", sources), TextColumn::new("target", targets)]
}

//! `levelset flow --graph`.

use derive_setters::Setters;
use levelset_core::{Context, Csr, Result, Vector, Within};
use levelset_flow::{DirectedEmbedding, DirectedFit, GraphFlow, GraphFlowFit, Loop};
use levelset_io::{EdgeList, EdgeOptions, Input, TextColumn};

use super::job::Columns;
use super::page;
use super::result::{FlowResult, FoundLoop, GraphFindings};
use crate::job::{DataOptions, Edges, Owner, Rows, ShownOptions};
use crate::runner::{Destination, Job, Outcome, Run};

/// Embeds a file of directed edges, and splits their net flow into its parts.
#[derive(Debug, Clone, Setters)]
#[setters(prefix = "with_")]
pub struct GraphFlowJob {
    #[setters(skip)]
    edges: Input,
    /// How the nodes are embedded.
    embedding: DirectedEmbedding,
    /// How the flow is split. With `None` the job only embeds, which needs no triangles.
    decomposition: Option<GraphFlow>,
    #[setters(skip)]
    pub(crate) reading: DataOptions,
    #[setters(skip)]
    pub(crate) shown: ShownOptions,
    /// Where the results are written.
    pub(crate) destination: Destination,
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

impl Job for GraphFlowJob {
    type Result = FlowResult;

    const FILES: &[&str] = &["field", "embedding", "edge-flows"];

    fn inputs(&self) -> Vec<&Input> {
        self.shown.files().chain([&self.edges]).collect()
    }

    fn check(&self) -> Result<()> {
        self.embedding.check()
    }

    fn compute(&self, run: &mut Run, cx: &Context) -> Result<Outcome<FlowResult>> {
        let options =
            EdgeOptions::default().with_columns(self.reading.columns.clone()).with_flows(true);
        let Edges { mut list, mut rows, mut nodes } = Edges::new(
            self.edges.name(),
            options.read(&self.edges, cx)?,
            false,
            self.reading.drop_incomplete,
        )?;
        if run.wants_files && self.decomposition.is_some() {
            rows.identifiers = ends(&list);
        }
        Edges::restrict(&mut list, &mut rows, &mut nodes)?;
        let shown = self.shown.read(Owner::Nodes(&nodes), None, cx)?;
        run.compute_on(&rows);
        let fit = self.decomposition.as_ref().map(|s| s.fit(list.nodes.len(), &list.edges, cx));
        let fit = fit.transpose().within(self.edges.display())?;
        let embedded =
            self.embedding.fit(&weights(&list, fit.as_ref())?, cx).within(self.edges.display())?;
        let mut result = self.result(&list, fit.as_ref(), &embedded, cx);
        result.dropped_rows = rows.dropped().to_vec();
        result.loops.iter_mut().for_each(|path| nodes.renumber(&mut path.rows));
        let mut outcome = Outcome::new(result);
        if !run.wants_files {
            return Ok(outcome);
        }
        outcome.report = run
            .report(|| page::of_graph(&outcome.result, fit.as_ref(), &embedded, &nodes, &shown))?;
        add_nodes(&mut outcome, &nodes, fit.as_ref(), &embedded);
        if let Some(fit) = &fit {
            // The input is often called edges.csv.
            outcome.add("edge-flows", edge_columns(&list, fit).table(&rows));
        }
        Ok(outcome)
    }
}

impl GraphFlowJob {
    /// Reads `source,target[,weight]` from `edges`, and uses the default settings.
    pub fn new(edges: impl Into<Input>) -> Self {
        let (embedding, reading, shown, destination) = Default::default();
        Self {
            edges: edges.into(),
            embedding,
            decomposition: Some(GraphFlow::default()),
            reading,
            shown,
            destination,
        }
    }

    fn result(
        &self,
        list: &EdgeList,
        fit: Option<&GraphFlowFit>,
        embedded: &DirectedFit,
        cx: &Context,
    ) -> FlowResult {
        let operator = fit.map(|fit| &fit.helmholtzian);
        let mut result = FlowResult::new(
            self.edges.name(),
            list.edges.len(),
            operator,
            list.notes.iter().map(Into::into).collect(),
            cx,
        );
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

fn add_nodes(
    outcome: &mut Outcome<FlowResult>,
    nodes: &Rows,
    fit: Option<&GraphFlowFit>,
    embedded: &DirectedFit,
) {
    let axes: Vec<String> = (1..=embedded.coordinates.ncols()).map(|k| format!("y{k}")).collect();
    outcome.add("embedding", nodes.table(&axes, embedded.coordinates.clone()));
    let mut table = Columns::default();
    table.add_vectors("field", &axes, embedded.field.clone());
    table.add("density", embedded.density.iter().copied());
    if let Some(fit) = fit {
        table.add("potential", fit.parts.potential.iter().copied());
    }
    table.add("piece", embedded.pieces.labels().iter().map(|&piece| piece.into()));
    outcome.add("field", table.table(nodes));
}

fn edge_columns(list: &EdgeList, fit: &GraphFlowFit) -> Columns {
    let (mut table, parts) = (Columns::default(), &fit.parts);
    let flows = [&fit.flow, &parts.gradient, &parts.curl, &parts.harmonic];
    for (name, flow) in ["net_flow", "gradient", "curl", "harmonic"].into_iter().zip(flows) {
        table.add(name, list.edges.iter().map(|edge| along(fit, flow, edge.0, edge.1)));
    }
    table
}

/// The names of each edge's ends. A missing one is empty.
fn ends(list: &EdgeList) -> Vec<TextColumn> {
    let name = |node: u32| list.nodes.get(node as usize).cloned().unwrap_or_default();
    let (sources, targets) = list.edges.iter().map(|edge| (name(edge.0), name(edge.1))).unzip();
    vec![TextColumn::new("source", sources), TextColumn::new("target", targets)]
}

//! The result in plain words, for the terminal and the report.

use levelset_core::{Message, Setting, message};
use levelset_flow::{Energy, Smoothing};
use levelset_report::Document;

use super::{CloudFindings, FlowResult, GraphFindings};
use crate::job::summary::{Summarized, answer, applicable, counted, listed, origin, short};

/// Past this share, the smoothed field says little about single rows.
const LARGE_RESIDUAL: f64 = 0.25;

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn shares(subject: &str, energy: &Energy) -> String {
    let Energy { gradient, curl, harmonic, .. } = *energy;
    if gradient + curl + harmonic == 0.0 {
        return format!("{subject} is zero everywhere.");
    }
    let [rotation, gradient, curl, harmonic] =
        [curl + harmonic, gradient, curl, harmonic].map(percent);
    format!(
        "{subject} is {gradient} gradient (sources, sinks and through-flow) and {rotation} rotation, by energy: \
         {curl} curl (eddies) and {harmonic} harmonic (round the holes)."
    )
}

impl CloudFindings {
    pub(super) fn length(&self, value: f64) -> String {
        short(value) + if self.lon_lat { " km" } else { "" }
    }

    fn stability(&self, betti_1: usize) -> Message {
        let topology = &self.topology;
        let from = self.length(topology.from_scale);
        let range = match topology.to_scale {
            Some(to) => format!("from scale {from} to {}", self.length(to)),
            None => format!("from scale {from} to the largest that was examined"),
        };
        let persistence = |counted: bool| {
            let holes = topology.holes.iter().filter(move |hole| hole.counted == counted);
            holes.map(|hole| hole.persistence)
        };
        let weakest = persistence(true).reduce(f64::min).map(|least| {
            format!(" What was counted exists {range}, with a persistence of at least {least:.1}.")
        });
        let strongest = persistence(false).reduce(f64::max).map_or_else(
            || " No other gap appears.".into(),
            |most| format!(" Gaps that were not counted reach a persistence of {most:.1}."),
        );
        let evidence = weakest.unwrap_or_default() + &strongest;
        if topology.stable {
            return message!["The count is stable.{evidence}"];
        }
        if topology.unresolved {
            return "The points lie too far apart, for their extent, to show a hole. Give more \
                    points or, if many columns are noise, their leading principal components."
                .into();
        }
        message![
            "Another scale or sample may not give {betti_1}.{evidence} \
             Look at the Betti number against the scale in the report, then try ",
            message![Setting::new("scale"), " or "].offered(),
            "more points."
        ]
    }

    fn remarks(&self, result: &FlowResult) -> Vec<Message> {
        let (pieces, residual) = (result.pieces, self.residual.unwrap_or(0.0));
        let (left_out, cure) =
            (percent(residual), message!["; use a larger ", Setting::new("scale")]);
        applicable([
            (pieces > 1, message![
                "At this scale the points fall into {pieces} pieces, each with its own zero of the potential; field.csv gives each row's piece."
            ]),
            (residual > LARGE_RESIDUAL && result.energy.is_some(), message![
                "The smoothed field leaves out {left_out} of the given vectors' energy: noise, detail finer than the landmarks, or what points off the manifold. The shares are of the rest."
            ]),
            (self.eigenvalues.is_empty() && self.settings.n_eigenvalues > 0,
                message!["There are too many holes for a spectrum or for their harmonic flows", cure.offered(), "."]),
            (self.intrinsic_dim > 1 && !self.eigenvalues.is_empty() && 4 * self.spectrum_landmarks > result.rows,
                "With so few rows for each landmark, gaps in a random sample can make an eigenvalue a third too low.".into()),
            (!self.converged, "The eigenvalues did not converge, and are upper bounds.".into()),
        ])
    }

    fn choices(&self, result: &FlowResult) -> Vec<[String; 3]> {
        let settings = &self.settings;
        let position = listed(&self.position);
        let space = if self.lon_lat { "on the Earth" } else { "Euclidean" };
        let landmarks =
            format!("{}, within {} of every row", self.landmarks, self.length(self.resolution));
        let mut choices = vec![
            ["position".into(), position, space.into()],
            ["landmarks".into(), landmarks, origin(settings.landmarks, "chosen")],
            [
                "scale".into(),
                self.length(self.topology.scale),
                origin(settings.scale, "chosen by persistence"),
            ],
            [
                "intrinsic dimension".into(),
                self.intrinsic_dim.to_string(),
                origin(settings.intrinsic_dim, "estimated"),
            ],
        ];
        let filled = format!("{} of the sample filled", counted(self.topology.filled_gaps, "gap"));
        choices.push(["complex".into(), result.size(), filled]);
        choices.extend(result.smoothing.iter().map(|used| smoothing(used, settings.smoothing)));
        choices
    }
}

fn smoothing(used: &Smoothing, given: Option<f64>) -> [String; 3] {
    let how = if used.cross_validation.is_empty() { "default" } else { "cross-validated" };
    ["smoothing".into(), short(used.strength), origin(given, how)]
}

impl GraphFindings {
    fn verdict(&self) -> Message {
        let direction = if self.asymmetry == 0.0 {
            "Every edge is returned with equal weight, so the field is zero.".into()
        } else {
            format!(
                "{} of the weight is not returned by an opposite edge, and gives a field that points along the heavier direction.",
                percent(self.asymmetry)
            )
        };
        let coordinates = counted(self.embedding.n_components, "coordinate");
        format!("Embedded {} in {coordinates}. {direction}", counted(self.nodes, "node")).into()
    }

    fn remarks(&self, pieces: usize) -> Vec<Message> {
        let apart = message![
            "The graph has {pieces} pieces. Each is embedded and ranked on its own, so compare nodes only within one; field.csv gives each node's piece."
        ];
        applicable([
            (pieces > 1, apart),
            (!self.converged, "The coordinates did not converge.".into()),
        ])
    }

    fn choices(&self, result: &FlowResult) -> Vec<[String; 3]> {
        let (used, why) = if self.regularized {
            ("regularised", "a few nodes took up a plain coordinate")
        } else {
            ("diffusion map", "default")
        };
        let how = origin(self.embedding.regularize, why);
        let mut choices = vec![["coordinates".into(), used.into(), how]];
        if let (Some(settings), Some(used)) = (&self.decomposition, &result.smoothing) {
            choices.push(["complex".into(), result.size(), "every triangle of the graph".into()]);
            choices.push(smoothing(used, settings.smoothing));
        }
        choices
    }
}

impl FlowResult {
    fn size(&self) -> String {
        format!("{}, {}", counted(self.edges, "edge"), counted(self.triangles, "triangle"))
    }

    fn loop_count(&self, betti_1: usize) -> String {
        let unit = match &self.points {
            Some(points) if points.lon_lat => " km",
            Some(_) => "",
            None => " edges",
        };
        let lengths = listed(self.loops.iter().map(|path| short(path.length)));
        match betti_1 {
            0 => "There is no loop: the first Betti number is 0.".into(),
            1 => format!("There is 1 loop (the first Betti number), of length {lengths}{unit}."),
            _ => format!(
                "There are {betti_1} independent loops (the first Betti number), of lengths {lengths}{unit}."
            ),
        }
    }

    fn verdict(&self) -> Vec<Message> {
        let embedded = self.graph.as_ref().map(GraphFindings::verdict);
        let Some(betti_1) = self.betti_1 else { return Vec::from_iter(embedded) };
        let subject = match self.points.as_ref().map(|points| points.residual.unwrap_or(0.0)) {
            None => "The net flow".to_owned(),
            Some(residual) if residual > LARGE_RESIDUAL => format!(
                "The smooth part of the field, which holds {} of its energy,",
                percent((1.0 - residual).max(0.0))
            ),
            Some(_) => "The field".to_owned(),
        };
        let field = match self.energy {
            Some(energy) => Some(shares(&subject, &energy)),
            None if self.smoothing.is_some() => {
                Some("No field stands out from the noise: neighbouring vectors do not predict each other.".into())
            }
            None => None,
        };
        let Some(points) = &self.points else {
            let found = [self.loop_count(betti_1)].into_iter().chain(field);
            return embedded.into_iter().chain(found.map(Message::from)).collect();
        };
        let count = match (points.topology.stable, betti_1) {
            (true, _) => self.loop_count(betti_1),
            (false, 0) => "No loop was found, but that count is not stable.".into(),
            (false, _) => self.loop_count(betti_1) + " That count is not stable.",
        };
        let dominant = points.dominant_column.as_ref().map(|column| column.sentence());
        let headline: Vec<String> = field.iter().cloned().chain([count]).chain(dominant).collect();
        let mut lines = vec![headline.join(" ").into(), points.stability(betti_1)];
        lines.extend(points.eigenvalue_gap.map(|gap| {
            let gap = short(gap) + if points.lon_lat { " per km²" } else { "" };
            let zeros = counted(betti_1, "zero eigenvalue");
            match betti_1 {
                0 => message!["The Helmholtzian's smallest eigenvalue is {gap}."],
                _ => message!["The Helmholtzian has {zeros}, then a gap to {gap}."],
            }
        }));
        lines.extend(field.is_none().then(|| {
            let cure = message![
                ": ",
                Setting::new("vector"),
                " or ",
                Setting::new("track"),
                " adds one, to be split into its parts"
            ];
            message!["No field was given", cure.offered(), "."]
        }));
        lines
    }

    fn remarks(&self) -> Vec<Message> {
        let mut remarks = self.points.as_ref().map_or_else(Vec::new, |points| points.remarks(self));
        remarks.extend(self.graph.iter().flat_map(|graph| graph.remarks(self.pieces)));
        if let Some(used) = self.smoothing.as_ref().filter(|used| used.filled_in > 0.0) {
            let share = percent(used.filled_in.max(1e-3));
            remarks
                .push(message!["The flow was unknown on {share} of the edges, and was filled in."]);
        }
        if self.smoothing.as_ref().is_some_and(|used| !used.converged) {
            let cure = message!["; try another ", Setting::new("smoothing")];
            remarks.push(message!["The smoothing did not converge", cure.offered(), "."]);
        }
        if self.betti_1.is_some_and(|count| count > self.loops.len()) {
            remarks.push(format!("Only {} of the loops are listed.", self.loops.len()).into());
        }
        if !self.shortest && !self.loops.is_empty() {
            remarks.push("The search for loops was cut short, so shorter ones may exist.".into());
        }
        [remarks, self.notes.clone()].concat()
    }
}

impl Summarized for FlowResult {
    fn summary(&self) -> Document {
        let of_points = self.points.iter().flat_map(|points| points.choices(self));
        let choices = of_points.chain(self.graph.iter().flat_map(|graph| graph.choices(self)));
        answer(self.verdict(), choices.collect(), self.remarks())
    }
}

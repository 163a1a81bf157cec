//! What the pages' terms mean.

use levelset_report::Term;

pub(crate) const CLUSTERINGS: &[Term] = &[
    (
        "ε",
        "the largest share of the rows that a clustering as good as this one can put in other clusters. 0 is best",
    ),
    ("loss", "the score by which clusterings are compared. Lower is better"),
    (
        "sum of squares",
        "the loss of K-means, which adds up each row's squared distance to the mean of its cluster",
    ),
    (
        "Normalized Cut",
        "a loss that adds up the share of each cluster's edge weight that leaves it",
    ),
    ("volume", "the total weight of some nodes' edges"),
    ("global optimum", "the clustering whose loss is the lowest of all"),
    (
        "rival",
        "another clustering into as many clusters, whose loss is no higher, or higher by at most the slack",
    ),
    ("slack", "how much higher the loss of a clustering may be for it to count as just as good"),
    (
        "resampling",
        "clustering random subsets of the rows afresh, to see whether the same clusters come back",
    ),
    (
        "stability",
        "how well a cluster, or a row's place in it, comes back under resampling, from 0 to 1",
    ),
    (
        "Jaccard",
        "the rows that two clusters share, over the rows in either. 1 means that they are the same",
    ),
    (
        "gap",
        "how far from this clustering the proof lets a rival lie, before that is turned into ε. It must be below 1",
    ),
    ("tier", "a kind of proof. Each is tighter and slower than the one before"),
    ("SDP", "semidefinite programming, the tightest and slowest kind of proof here"),
    (
        "block model",
        "a graph in which the weight between two nodes depends on their clusters alone",
    ),
    ("preference frame", "a graph whose leading eigenvectors are its clusters"),
    ("misfit", "how far the graph is from the nearest one that has exactly these clusters"),
    (
        "eigengap",
        "the drop from the K largest eigenvalues of the graph to the next. Clear clusters make it large",
    ),
    ("population", "all the rows that could have been drawn, of which the data is a sample"),
    ("confidence", "the least chance that sampling does not lead the test to a false claim"),
];

pub(crate) const MIXTURES: &[Term] = &[
    (
        "d_param",
        "the largest difference between matched components: that of their weights, plus that of their means and of their sigmas, both relative to sigma",
    ),
    (
        "total variation",
        "the most by which two distributions differ in the probability of any event, from 0 to 1",
    ),
    ("component", "one of the mixture's Gaussians, which is equally wide in every direction"),
    ("sigma", "a component's standard deviation"),
    ("separation", "the least distance between two components' means, relative to their sigmas"),
    (
        "class",
        "the mixtures that the guarantee covers: those with at least a given weight and separation",
    ),
];

pub(crate) const EMBEDDINGS: &[Term] = &[
    (
        "misplaces",
        "a row is misplaced if a fifth of all rows are drawn nearer to it than its neighbours in the data are",
    ),
    ("false neighbours", "rows that are drawn close together, but are far apart in the data"),
    (
        "misplacement",
        "how far a row is drawn from its neighbours in the data. 0 is best, and shuffled rows have 1",
    ),
    (
        "local distortion",
        "how unevenly the picture stretches short lengths around a row. 0 is none",
    ),
    ("trustworthiness", "1 less a penalty for rows that are drawn as neighbours and are none"),
    ("continuity", "1 less a penalty for neighbours that are drawn apart"),
    ("isometry", "a picture that keeps all lengths"),
    ("intrinsic dimension", "how many numbers it takes to place a row among its neighbours"),
    ("bandwidth", "the distance over which rows count as neighbours"),
    ("eigenvector", "a smooth pattern over the rows, which can serve as a coordinate"),
    ("component", "a part of the data that no chain of neighbours joins to the rest"),
];

pub(crate) const EXPLANATIONS: &[Term] = &[
    (
        "TSLasso",
        "a method that picks the few functions whose gradients span the directions in which the data varies",
    ),
    (
        "ManifoldLasso",
        "a method that picks the few functions whose gradients give those of an embedding's coordinates",
    ),
    ("dictionary", "the candidate functions, such as columns, formulas or a molecule's torsions"),
    ("draw", "one repeat of the selection, on a random sample of the rows"),
    ("slow coordinate", "a sum of the features that keeps its value for as long as any can"),
    (
        "time scale",
        "how long a variable remembers its value: the time in which its autocorrelation falls to 1/e",
    ),
    ("lag", "the step in time over which that memory is measured"),
    ("TICA", "time-lagged independent component analysis, which finds the slow coordinates"),
    ("fold", "one repeat of the selection, without one fifth of the run"),
    ("fit added", "how much of the fit is owed to this function"),
    ("torsion", "the angle by which four bonded atoms turn about their middle bond"),
    ("rotor", "a bond about which the molecule turns"),
    ("lasso", "a fit with a penalty that leaves most candidates out"),
    ("tangent space", "the directions in which the data varies near a row"),
];

pub(crate) const FLOWS: &[Term] = &[
    ("gradient", "the part of the field that runs from sources to sinks"),
    ("curl", "the part that turns in local eddies"),
    ("harmonic", "the part that circulates round holes in the data"),
    (
        "Betti number",
        "the count of independent loops that cannot be shrunk to a point within the data",
    ),
    ("energy", "the sum of the squared sizes of a field"),
    ("potential", "a height that the gradient part climbs"),
    ("circulation", "the field summed along a loop"),
    (
        "Helmholtzian",
        "the matrix that measures how rough a field is. It has an eigenvalue of zero for each hole",
    ),
    ("eigenflow", "one of the smoothest fields that the data's shape allows"),
    (
        "persistence",
        "the scale at which a hole closes, over that at which it forms or the spacing of the rows round it",
    ),
    ("landmark", "one of the evenly spread rows on which the field is computed"),
];

pub(crate) const FACTORS: &[Term] = &[
    ("factor", "a variable behind the data, such as size or age, which your models respond to"),
    (
        "trusted",
        "the table determines the factor, other outputs could have contradicted it, and none did. It is still only what the models believe",
    ),
    (
        "table",
        "your statement of which model outputs depend on which factors (1) and which ignore them (0)",
    ),
    (
        "identifiable",
        "the table leaves one answer for the factor, up to its sign and a monotone change of scale",
    ),
    ("untested", "it rests on a 0 of the table that no other output can check"),
    ("confounded", "another factor could be mixed into it without contradicting the table"),
    ("view", "a set of outputs that can compute the factor"),
    ("fit", "the share of the factor's variance that a view reproduces"),
    ("ratio", "the views' error, over that of the outputs that ignore the factor"),
    (
        "leftover",
        "what else the views share. From 0.05 it passes only if unexplained and cross are far below their limits",
    ),
    ("unexplained", "what the factors miss of an output that the other outputs predict"),
    (
        "cross",
        "the most that a factor explains of an output that is said to ignore it, beyond that output's own factors",
    ),
    ("bend", "the sharpest turn that the outputs take along a factor with separate levels"),
    ("overlap", "the share of the contrasts between classes that lies within them"),
    ("confidence", "the probability of a row's class, by the votes of the factor's views"),
    (
        "rank correlation",
        "1 or −1 if one variable always rises or always falls with another, and 0 if it does neither",
    ),
    ("R²", "the share of a variable's variance that a prediction accounts for"),
    (
        "MIG",
        "the mutual information gap, a score from 0 to 1 for whether one recovered factor alone holds each true one",
    ),
    ("SAP", "separated attribute predictability, which is like MIG but by squared correlations"),
    (
        "DCI",
        "three scores from 0 to 1: each recovered factor holds one true one, each true one lies in one, and all can be predicted",
    ),
];

pub(crate) const EDITS: &[Term] = &[
    (
        "leak",
        "the largest R² with which a network reads the factor, or a fold of it, from the mapped rows",
    ),
    ("floor", "the leak that the other factors alone would give"),
    ("change", "the squared change of the rows, as a share of their variance"),
    ("error", "the root mean square by which the factor's move misses, in standard deviations"),
    (
        "drift",
        "the root mean square move of the other factor that moves most, in standard deviations",
    ),
    ("R²", "the share of a variable's variance that a prediction accounts for"),
];

//! GraphML, GML, Pajek, DIMACS, KONECT and networkx's lists.

use levelset::io::Input;
use levelset_io::{EdgeOptions, read_labels};

pub use crate::mutate::file as mutate;
use crate::{fixtures, in_memory, read};

const TEXTS: [&str; 6] = [
    "c a path\np edge 4 3\nn 1 2\ne 1 2\ne 3 2 1.5\na 3 4 2\n",
    "% bip positive\n% 2 3 3\n1 2 1 1300000000\n2 3\n",
    "*Network n\n*Vertices 3\n1 \"a b\" 0.1\n*Arcslist\n2 1 3\n*Matrix\n0 1 0\n0 0 1\n0 0 0\n",
    "1,2,{}\n2,3,{'note': 'a, \\'b', 'weight': np.float64(1.0), 'at': (1, 2)}\n",
    "# note\ngraph [ directed 1 node [ id 1 side \"&#233;\" graphics [ x 1 ] ] edge [ source 1 target 2 ] ]",
    "<graphml><key id='w' for='edge' attr.name='weight'><default>2</default></key><graph>\
     <edge source='a' target='b' directed='true'><data key='w'><![CDATA[3]]><y/></data></edge></graph></graphml>",
];

pub fn seeds() -> Vec<Vec<u8>> {
    let files =
        fixtures("crates/io/tests/files/data/formats", &[".graphml", ".gml", ".net", ".txt"]);
    files.iter().map(read).chain(TEXTS.map(Vec::from)).collect()
}

/// Edges join nodes that are listed, and each node has one label.
pub fn check(file: &[u8]) {
    let (input, cx): (Input, _) = (in_memory("input", file), levelset::context());
    for flows in [false, true] {
        let Ok(list) = EdgeOptions::default().with_flows(flows).read(&input, &cx) else { continue };
        let is_node = |node: u32| (node as usize) < list.nodes.len();
        assert!(list.edges.iter().all(|&(a, b, w)| is_node(a) && is_node(b) && !w.is_infinite()));
    }
    if let Ok(file) = read_labels(input.with_member("side"), &cx) {
        assert!(file.nodes.is_none_or(|nodes| nodes.len() == file.labels.len()));
    }
}

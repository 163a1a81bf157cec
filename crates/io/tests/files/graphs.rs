//! One graph in every format.

use levelset_io::{EdgeList, EdgeOptions, read_edges, read_labels};

use crate::formats::sample;
use crate::{assert_refused, context, strings, with_file};

/// Each pair once, by its names in order.
fn pairs(list: &EdgeList) -> Vec<(String, String, f64)> {
    let named = |&(a, b, weight): &(u32, u32, f64)| {
        let [a, b] = [a, b].map(|node| list.nodes[node as usize].clone());
        (a.clone().min(b.clone()), a.max(b), weight)
    };
    let mut pairs: Vec<_> = list.edges.iter().map(named).collect();
    pairs.sort_by(|a, b| a.partial_cmp(b).unwrap());
    pairs.dedup();
    pairs
}

fn read(text: &str) -> levelset_core::Result<EdgeList> {
    with_file("graph.txt", text, |path| read_edges(path, &context()))
}

#[test]
fn the_files_of_networkx_and_igraph_hold_the_graph_of_the_csv() {
    let clean = read_edges(sample("graph.csv"), &context()).unwrap();
    for name in [
        "networkx.txt",
        "networkx.graphml",
        "networkx.gml",
        "networkx.net",
        "igraph.graphml",
        "igraph.gml",
        "igraph.net",
    ] {
        let own = read_edges(sample(name), &context()).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!((pairs(&own), &own.nodes), (pairs(&clean), &clean.nodes), "{name}");
    }
    for name in ["graph.mtx", "graph.npz", "gzip.h5ad:obsp/connectivities"] {
        let mut own = read_edges(sample(name), &context()).unwrap();
        own.nodes.clone_from(&clean.nodes);
        assert_eq!(pairs(&own), pairs(&clean), "{name}");
    }
}

#[test]
fn an_attribute_of_the_nodes_serves_as_labels() {
    for name in ["networkx.graphml:side", "igraph.gml:side"] {
        let file = read_labels(sample(name), &context()).unwrap();
        assert_eq!(
            (file.nodes.unwrap().concat(), file.labels.concat()),
            ("hgfé&cba".into(), "xxxxyyyy".into())
        );
    }
}

#[test]
fn listed_formats_give_the_edges_that_they_declare() {
    let path = read("source,target,weight\n1,2,1\n2,3,1\n").unwrap();
    for text in [
        "c a path\np edge 3 2\ne 1 2\ne 3 2\n",
        "p col 3 4\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n",
        "% sym unweighted\n% 2 3 3\n1 2\n2 3\n",
        "% asym positive\n1 2 1 1300000000\n2 3 1 1300000001\n",
        "*Vertices 3\n*Edgeslist\n2 1 3\n",
        "*Vertices 3\n*Matrix\n0 1 0\n0 0 1\n0 0 0\n",
        "1,2,{}\n2,3,{'note': 'a, b', 'weight': 1}\n",
        "Creator \"x\"\ngraph\n[ edge [ source 1 target 2 graphics [ w 1 ] ] edge [ source 2 target 3 ] ]",
    ] {
        let own = read(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!((pairs(&own), own.edges.len()), (pairs(&path), 2), "{text}");
    }
    assert_eq!(read("% bip unweighted\n1 1\n").unwrap().nodes, ["left 1", "right 1"]);
    assert_eq!(read("p edge 4 1\ne 4 2\n").unwrap().nodes, ["1", "2", "3", "4"]);
}

#[test]
fn a_graph_that_could_be_misread_is_refused() {
    let valued = "graph [ edge [ source 1 target 2 value 3 ] ]";
    for (text, cause) in [
        (valued, "\"value\" may hold the weights"),
        ("graph [ edge [ source 1 target 2 ]", "ends inside its graph"),
        ("p edge 3 3\ne 1 2\n", "after 1 of its 3 edges"),
        ("p edge 3 1\ne 1 4\n", "must be from 1 to 3"),
        ("p edge 900000000 1\ne 1 4\n", "without an entry"),
        ("% sym dynamic\n1 2 -1 5\n", "history"),
        ("a b {'weight': -2}\n", "from \"a\" to \"b\": the weight \"-2\" is negative"),
        ("<graphml><graph><node id='a'><graph/></node></graph></graphml>", "nested"),
        ("<graphml><graph><edge source='a' target='b'/>", "ends inside its graph"),
    ] {
        assert_refused(read(text), cause);
    }
    let options = EdgeOptions::default().with_columns(strings(&["source", "target", "value"]));
    assert_eq!(
        with_file("g.gml", valued, |path| options.read(path, &context())).unwrap().edges,
        [(0, 1, 3.0)]
    );
}

//! Text tables, edges, labels, arrays and Parquet.

use levelset::io::{Input, ReadOptions, read_dataset, read_points};
use levelset_io::{EdgeOptions, read_arrays, read_edges, read_labels, read_list, read_text_table};

pub use crate::mutate::file as mutate;
use crate::mutate::{gzip, members};
use crate::{fixtures, in_memory, read, repository};

const TEXTS: [&str; 17] = [
    "@ title \"Dihedrals\"\n@ xaxis label \"Time\"\n@ s0 legend \"a\"\n0 10 ALA\n2 -170 GLY\n&\n",
    "#! FIELDS time phi m.bias\n#! SET min_phi -pi\n#! SET max_phi pi\n0 1.5 2\n1 -3 4\n",
    "Title\n\n,id,name,x\n0,1,\"a, \"\"é\"\"\",1.5\n1,2,b,-2e3\n,,,\n",
    "\u{feff}sep=;\r\nx;y\r\n\"1\";1,5;2\r\n\"2\";3;4\r\n",
    "# x y\n0 1\n2   3\n",
    "```\n|a|x|\n|1|True|\n|2|False|\n```\n",
    "Unnamed: 0\tx\tsample_id\n0\tNA\t7\n1\t0.5\t8\nTotal\t0.5\t15\n",
    "x,y\nkg,m\n1,234.5,12%\n",
    "a;b\n[m];°C\n1.002.097;1 234,5\n6.718;12\n",
    "0,1,2,3\n0.5,0.1,'=1,4\n",
    "x\r1\r\r2\r",
    "source,target,weight\na,b,1\nb,c,2.5\nc,A,0\n",
    "from to flow\n1.0 2 -1\n2 007 NA\n",
    "0 1\n1 2\n2 0\n",
    "node,label\na,x\nb,x\nc,y\n",
    ",cluster\n0,1.0\n1,1e+00\n2,2\n",
    "setosa\nsetosa\nvirginica\n",
];

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<Vec<u8>> = TEXTS.map(Vec::from).into();
    seeds.push(TEXTS[1].encode_utf16().flat_map(u16::to_le_bytes).collect());
    seeds.push(gzip(TEXTS[0].as_bytes()));
    let files = fixtures("crates/io/tests/files/data", &[".npy", "mixed.npz", ".parquet"]);
    seeds.extend(files.iter().map(read));
    let forms = members(&read(repository("crates/io/tests/files/data/forms.npz"))).unwrap();
    seeds.extend(forms.into_iter().map(|(_, array)| array));
    seeds
}

pub fn check(file: &[u8]) {
    let input = &in_memory("input", file);
    check_numbers(input);
    if file.starts_with(b"@") {
        check_numbers(&in_memory("input.xvg", file));
    }
    for list in [
        read_edges(input, &levelset::context()),
        EdgeOptions::default().with_flows(true).read(input, &levelset::context()),
    ]
    .into_iter()
    .flatten()
    {
        let is_node = |node: u32| (node as usize) < list.nodes.len();
        assert!(list.edges.iter().all(|&(a, b, w)| is_node(a) && is_node(b) && !w.is_infinite()));
    }
    if let Ok(file) = read_labels(input, &levelset::context()) {
        assert!(file.nodes.is_none_or(|nodes| nodes.len() == file.labels.len()));
        assert!(file.identifiers.iter().all(|column| column.cells.len() == file.labels.len()));
    }
    if let Ok(table) = read_text_table(input, &levelset::context()) {
        assert!(table.rows.iter().all(|row| row.cells.len() == table.header.len()));
    }
    let _ = (read_list(input, &levelset::context()), read_arrays(input, &levelset::context()));
}

/// What is read is a whole table of finite numbers, and the same by every way of reading it.
fn check_numbers(input: &Input) {
    let options = ReadOptions::default();
    let lenient = options.clone().with_missing_allowed(true);
    let dropping = lenient.clone().with_empty_rows_skipped(true).with_text_sufficient();
    for data in [dropping.clone().with_measurements_only(true), lenient, dropping]
        .iter()
        .flat_map(|options| read_dataset(input, options, &levelset::context()))
    {
        assert!(data.values.iter().all(|value| !value.is_infinite()));
        assert!(data.identifiers.iter().all(|column| column.cells.len() == data.values.nrows()));
    }
    let Ok(data) = read_dataset(input, &options, &levelset::context()) else {
        let _ = read_dataset(input, &options.with_columns(vec!["x".into()]), &levelset::context());
        return;
    };
    let (rows, width) = data.values.dim();
    assert!(rows > 0 && width > 0 && data.values.iter().all(|value| value.is_finite()));
    assert!(data.names.as_ref().is_none_or(|names| names.len() == width));
    assert!(data.identifiers.iter().all(|column| column.cells.len() == rows));
    let points = read_points(input, &options, &levelset::context()).unwrap().points;
    assert_eq!(points.view().gather(&Vec::from_iter(0..rows)), data.values);
    let last = data.names.map_or("0".into(), |names| names[width - 1].clone());
    let _ = read_dataset(input, &options.with_columns(vec![last]), &levelset::context());
}

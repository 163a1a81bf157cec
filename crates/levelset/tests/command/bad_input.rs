use std::fs;

use crate::folder::{Folder, TABLE};

#[test]
fn each_fault_is_named_and_earlier_output_stays() {
    let folder = Folder::with_formulas();
    let main = "disentangle data.csv --depends depends.csv --out out";
    folder.run(main);
    let before = folder.read("out/result.json");
    folder.run("example relu-network --out nets");
    let network = fs::read(folder.path("nets/all_1.onnx")).unwrap();
    folder.write("cut.onnx", &network[..network.len() / 2]);
    let relu = network.windows(4).position(|window| window == b"Relu").unwrap();
    folder.write("strange.onnx", [&network[..relu], b"Rulo", &network[relu + 4..]].concat());

    for (row, words) in [
        ("gone.onnx,1,0,0", &["depends.csv, line 8", "gone.onnx", "relative to the table"][..]),
        ("a,2,0,0", &["depends.csv", "line 8", "'2' under p", "write 1"]),
        ("a,,0,0", &["line 8", "under p"]),
        ("nets/all_1.onnx,1,0,0", &["all_1.onnx", "reads 20 columns", "has 3"]),
        ("nets/all_1.onnx[3],1,0,0", &["all_1.onnx", "no output '3'"]),
        ("strange.onnx,1,0,0", &["strange.onnx", "Rulo", "--predictions"]),
        ("cut.onnx,1,0,0", &["cut.onnx"]),
        ("forest.pkl,1,0,0", &["forest.pkl", "export it to ONNX"]),
        ("a*d,1,0,0", &["line 8", "a*d"]),
    ] {
        folder.write("depends.csv", format!("{TABLE}{row}\n"));
        folder.refuses(main, words);
    }
    folder.write("depends.csv", "model,p,q\na,1,0\nb-b,0,1\n");
    folder.refuses(main, &["b-b", "same value for every row", "no output of q"]);
    folder.write("depends.csv", "model,p,q\nnets/all_1.onnx,1,0\nnets/all_1.onnx[0],0,1\n");
    folder.refuses(
        "disentangle nets/data.csv --depends depends.csv",
        &["all_1.onnx[0]", "same output"],
    );
    folder.write("depends.csv", TABLE.split_once('\n').unwrap().1);
    folder.refuses(main, &["depends.csv", "header"]);
    folder.write("depends.csv", TABLE);
    folder.write("short.csv", "p\n1\n2\n");
    folder.refuses(&format!("{main} --truth short.csv"), &["short.csv", "2 rows", "300"]);
    folder.refuses(&format!("{main} --mu 1"), &["mu is 1"]);
    folder.refuses(
        "transform out/result.json data.csv --out new.csv",
        &["result.json", "not a model.json"],
    );
    folder.refuses("transform out/model.json data.csv --out data.csv", &["one of the inputs"]);
    folder.refuses("example boxes --out .", &["data.csv", "other contents"]);
    folder.write("data.csv", folder.read("data.csv") + "1,NaN,2\n");
    folder.refuses(main, &["data.csv", "row 300"]);

    assert_eq!(folder.read("out/result.json"), before);
    assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 6);
}

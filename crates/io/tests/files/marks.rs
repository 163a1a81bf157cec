//! Thousands separators, and rows of units.

use ndarray::array;

use crate::{assert_refused, read};

#[test]
fn thousands_separators_are_read_where_the_file_settles_them() {
    let expected = array![[6718.0, 842.0], [12.0, 1_002_097.0]];
    for text in [
        "a,b\n\"6,718\",842\n12,\"1,002,097\"\n",
        "a;b\n6.718;842\n12;1.002.097\n",
        "a;b\n6 718;842\n12;1\u{202f}002\u{202f}097\n",
        "a\tb\n6'718\t842\n12\t1'002'097\n",
        "a,b\n\"6,718.00\",842.00\n12.00,\"1,002,097.00\"\n",
        "a;b\n6.718,0;842,0\n12,0;1.002.097,0\n",
        "6,718\t842\n12\t1,002,097\n",
    ] {
        assert_eq!(
            read(text).unwrap_or_else(|error| panic!("{text}: {error}")).values,
            expected,
            "{text}"
        );
    }
    assert_eq!(
        read(format!("n,rate\n{}", "\"-6,718\",0.5\n842,1.25\n".repeat(10)))
            .unwrap()
            .values
            .slice(ndarray::s![..2, ..]),
        array![[-6718.0, 0.5], [842.0, 1.25]]
    );
    // The cell that settles it may stand below those from which the layout is told.
    let long = read(format!("n,m\n{}\"1,000,000\",1\n", "\"1,001\",1\n".repeat(3000))).unwrap();
    assert_eq!(long.values.sum(), 1002.0 * 3000.0 + 1_000_001.0);
}

#[test]
fn marks_that_could_mean_two_things_are_refused() {
    for (text, cause) in [
        ("a,b\n\"6,718\",842\n12,97\n", "may mark decimals or thousands"),
        ("a;b\n1,002,097;1,5\n1;2\n", "for decimals and for thousands"),
        ("a;b\n1,002,097;1.002.097\n1;2\n", "separate thousands differently"),
        ("a;b\n1,234;0.5\n2,345;1.5\n", "has a point and"),
        ("a;b\n1,23,456;1\n1;2\n3;4\n", "is not a number"),
    ] {
        assert_refused(read(text), cause);
    }
}

#[test]
fn a_row_of_units_is_skipped_but_not_a_row_of_other_words() {
    for units in [",[m],[s]", ",m/s²,°C", "unit,µg/mL,%", "-,(kg),", ",kPa,min"] {
        let table = read(format!("name,a,b\n{units}\np,1,2\nq,3,4\n"))
            .unwrap_or_else(|error| panic!("{units}: {error}"));
        assert_eq!(table.values, array![[1.0, 2.0], [3.0, 4.0]]);
        assert_eq!(table.names.unwrap(), ["a", "b"]);
        assert!(table.notes[0].contains("as a row of units"));
    }
    for words in ["o,n.d.,n.d.", "o,failed,failed", "o,1,kg"] {
        assert_refused(read(format!("name,a,b\n{words}\np,1,2\nq,3,4\n")), "is not a number");
    }
}

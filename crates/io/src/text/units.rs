//! The row of units that instruments write under the header.

use super::cell::{Cell, Tally};
use super::records::Record;

const PREFIXES: [&str; 15] =
    ["", "p", "n", "u", "µ", "μ", "m", "c", "d", "h", "k", "M", "G", "T", "K"];
const SYMBOLS: &str = "m s g l L A K mol M Hz N Pa J W V F C S T Ohm ohm Ω eV Da bar cal Wh Ah Bq Gy Sv B b bp lx lm cd rad U";
const WORDS: &str = "sec secs second seconds min mins minute minutes h hr hrs hour hours d day days week weeks month \
    months y yr yrs year years in inch inches ft feet mi mile miles lb lbs oz t ha deg degc degf degree degrees \
    celsius kelvin meter meters metre metres gram grams volt volts rpm ppm ppb ppt psi psu ntu atm torr mmhg db bpm \
    mph kph knots kt au a.u. arb. px pixels count counts cps percent pct usd eur gbp unit units unitless \
    dimensionless none ph";

fn is_unit(text: &str) -> bool {
    let is_bracketed = [('[', ']'), ('(', ')'), ('{', '}')]
        .iter()
        .any(|&(open, close)| text.starts_with(open) && text.ends_with(close));
    let is_symbol = |part: &str| {
        let part = part.trim_end_matches(|c: char| c.is_numeric() || "^-⁻".contains(c));
        let mut stems = PREFIXES.iter().filter_map(|prefix| part.strip_prefix(prefix));
        stems.any(|stem| SYMBOLS.split(' ').any(|own| own == stem))
            || WORDS.split_whitespace().any(|own| own.eq_ignore_ascii_case(part))
            || part.starts_with(['°', '%', '‰', 'Å', '$', '€', '£'])
    };
    is_bracketed || text.split(['/', '*', '·', ' ']).filter(|part| *part != "1").all(is_symbol)
}

/// Whether `row` has no number, and units above most of the columns of numbers, which the `later` rows show.
pub fn holds_units(row: &Record, later: &[Tally]) -> bool {
    let above_numbers = row
        .cells()
        .zip(later)
        .filter(|(text, tally)| tally.is_numeric() && Cell::parse(text) == Cell::Word);
    let (units, others): (Vec<_>, Vec<_>) = above_numbers.partition(|own| is_unit(own.0));
    !units.is_empty()
        && units.len() >= others.len()
        && row.cells().all(|text| Cell::parse(text).value().is_none())
}

/// Where `wanted` stands among `names`: spelled exactly or, failing that, as the only name that
/// differs from it in letter case alone.
pub fn find_name(names: &[String], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name == wanted).or_else(|| {
        let wanted = wanted.to_lowercase();
        let mut alike = (0..names.len()).filter(|&i| names[i].to_lowercase() == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

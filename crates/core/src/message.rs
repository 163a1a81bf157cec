//! Words for a user that keep their rows and settings as values.
//!
//! A method numbers the rows that it was given, and does not know whether its caller typed a flag or
//! a keyword. So the caller renumbers and spells those parts, and never edits finished text.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Builds a [`Message`]. A literal is a format string, and anything else is converted.
///
/// ```
/// use levelset_core::{Row, Setting, message};
///
/// let gap = 2.5;
/// let mut advice = message!["row ", Row(3), " is {gap} away; try ", Setting::new("radius").at(3)];
/// advice.renumber(&|row| row + 10);
/// assert_eq!(advice.to_string(), "row 13 is 2.5 away; try --radius 3");
/// ```
#[macro_export]
macro_rules! message {
    (@$built:ident) => {};
    (@$built:ident $text:literal $(, $($rest:tt)*)?) => {
        $built.push(::std::fmt::format(::std::format_args!($text)));
        $crate::message!(@$built $($($rest)*)?);
    };
    (@$built:ident $part:expr $(, $($rest:tt)*)?) => {
        $built.push($part);
        $crate::message!(@$built $($($rest)*)?);
    };
    ($($parts:tt)*) => {{
        let mut built = $crate::Message::default();
        $crate::message!(@built $($parts)*);
        built
    }};
}

/// An error's or a note's words. It is displayed and stored as the command line spells it.
#[derive(Debug, Clone, Default)]
pub struct Message(Vec<Part>);

/// A piece of a [`Message`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Part {
    /// Words, and the user's own names. Nothing changes them.
    Text(String),
    /// The number of a row of the data, from 0.
    Row(usize),
    /// An option.
    Setting(Setting),
    /// A cure that is left out for a caller who lacks one of its settings.
    Offer(Message),
}

/// The number of a row of the data, as a part of a message.
#[derive(Debug, Clone, Copy)]
pub struct Row(pub usize);

/// An option that a message names, and the value that it suggests.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Setting {
    /// The name of its field, such as `n_neighbors`.
    pub name: Cow<'static, str>,
    /// The suggestion.
    pub value: Suggested,
}

/// What a message suggests for a [`Setting`].
#[derive(Debug, Clone)]
pub enum Suggested {
    /// No particular value.
    Any,
    /// A switch that is on by default, turned off.
    Off,
    /// A value, as it is typed after a flag.
    Value(String),
}

impl Setting {
    /// The option whose field is called `name`.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), value: Suggested::Any }
    }

    /// The option set to `value`.
    #[must_use]
    pub fn at(self, value: impl Display) -> Self {
        Self { value: Suggested::Value(value.to_string()), ..self }
    }

    /// The switch turned off.
    #[must_use]
    pub fn off(self) -> Self {
        Self { value: Suggested::Off, ..self }
    }

    /// As the command line takes it.
    pub fn flag(&self) -> String {
        let name = self.name.replace('_', "-");
        match &self.value {
            Suggested::Any => format!("--{name}"),
            Suggested::Off => format!("--no-{name}"),
            Suggested::Value(value) => format!("--{name} {value}"),
        }
    }
}

/// How a caller writes a setting, or `None` for one that the caller cannot give.
pub type Spelling<'a> = &'a (dyn Fn(&Setting) -> Option<String> + Sync);

/// The command line's [`Spelling`].
pub const FLAGS: Spelling<'static> = &|setting| Some(setting.flag());

impl Message {
    /// Its pieces, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds to the end.
    pub fn push(&mut self, more: impl Into<Self>) {
        self.0.extend(more.into().0);
    }

    /// `items` with `separator` between them.
    pub fn join(items: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (at, item) in items.into_iter().enumerate() {
            joined.push(if at == 0 { "" } else { separator });
            joined.push(item);
        }
        joined
    }

    /// The same words as a [`Part::Offer`].
    #[must_use]
    pub fn offered(self) -> Self {
        Self(vec![Part::Offer(self)])
    }

    /// The first row that it names.
    pub fn first_row(&self) -> Option<usize> {
        self.0.iter().find_map(|part| match part {
            Part::Row(row) => Some(*row),
            Part::Offer(cure) => cure.first_row(),
            Part::Text(_) | Part::Setting(_) => None,
        })
    }

    /// Replaces the number of each row by what `number` gives for it.
    pub fn renumber(&mut self, number: &dyn Fn(usize) -> usize) {
        for part in &mut self.0 {
            match part {
                Part::Row(row) => *row = number(*row),
                Part::Offer(cure) => cure.renumber(number),
                Part::Text(_) | Part::Setting(_) => {}
            }
        }
    }

    /// The text for a caller who writes settings by `spelling`.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let is_lacking =
            |part: &Part| matches!(part, Part::Setting(own) if spelling(own).is_none());
        let words = self.0.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Row(row) => row.to_string(),
            Part::Setting(setting) => {
                spelling(setting).unwrap_or_else(|| format!("the command's {}", setting.flag()))
            }
            Part::Offer(cure) if cure.0.iter().any(is_lacking) => String::new(),
            Part::Offer(cure) => cure.spelled(spelling),
        });
        words.collect()
    }

    /// Whether its displayed text holds `words`.
    pub fn contains(&self, words: &str) -> bool {
        self.to_string().contains(words)
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.spelled(FLAGS))
    }
}

/// Messages are equal if they read the same, since a stored one comes back as text alone.
impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.spelled(FLAGS) == other.spelled(FLAGS)
    }
}

impl Eq for Message {}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(if text.is_empty() { Vec::new() } else { vec![Part::Text(text)] })
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<fmt::Arguments<'_>> for Message {
    fn from(text: fmt::Arguments<'_>) -> Self {
        text.to_string().into()
    }
}

impl From<usize> for Message {
    fn from(count: usize) -> Self {
        count.to_string().into()
    }
}

impl From<&Message> for Message {
    fn from(message: &Message) -> Self {
        message.clone()
    }
}

impl From<Row> for Message {
    fn from(row: Row) -> Self {
        Self(vec![Part::Row(row.0)])
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Self(vec![Part::Setting(setting)])
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_name_is_neither_renumbered_nor_respelled() {
        let name = "seat row 3 price --radius";
        let mut fault =
            message!["row ", Row(3), ", column {name:?}; raise ", Setting::new("radius")];
        fault.renumber(&|row| row + 1);
        let text = fault.spelled(&|setting| Some(setting.name.to_string()));
        assert_eq!(text, "row 4, column \"seat row 3 price --radius\"; raise radius");
    }

    #[test]
    fn a_cure_is_offered_only_to_a_caller_who_has_its_setting() {
        let cure = message![", or give ", Setting::new("refine").off()].offered();
        let fault = message!["wait", cure];
        assert_eq!(fault.to_string(), "wait, or give --no-refine");
        assert_eq!(fault.spelled(&|_| None), "wait");
    }
}

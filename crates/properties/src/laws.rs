use std::fmt::Debug;

use derive_setters::Setters;
use levelset_core::{Random, Seed};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestError, TestRng, TestRunner};

use crate::compare::Outcome;

const MAX_SHRINKS: u32 = 64;

/// The laws of each trait, and how hard to test them.
#[derive(Debug, Clone, Setters)]
#[setters(prefix = "with_")]
pub struct Laws {
    /// The cases generated for each law; 32 by default.
    cases: u32,
    /// Chooses the cases.
    seed: Seed,
    /// The error allowed to models, solvers and samplers, relative to the size of the answer; 1e-4
    /// by default. Backends are held to rounding error.
    pub(crate) tolerance: f64,
    /// The step of finite differences, in units of `max(|x|, 1)`; 6e-6 by default. A model that
    /// computes in single precision needs about 5e-3.
    pub(crate) step: f64,
}

/// A law that an implementation broke, by a wrong answer, an error or a panic.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the law \"{law}\" fails: {detail}")]
#[non_exhaustive]
pub struct Violation {
    /// What should have held.
    pub law: &'static str,
    /// What happened, and on which case after shrinking.
    pub detail: String,
}

impl Default for Laws {
    fn default() -> Self {
        Self { cases: 32, seed: Seed::default(), tolerance: 1e-4, step: f64::EPSILON.cbrt() }
    }
}

impl Laws {
    /// Tests `law` on generated cases. proptest draws and shrinks their structure; their numbers
    /// come from a stream whose seed it draws too.
    pub(crate) fn for_all<S: Strategy>(
        &self,
        law: &'static str,
        cases: S,
        test: impl Fn(S::Value, &mut Random) -> Outcome,
    ) -> Result<(), Violation> {
        self.validate()?;
        let mut random = self.seed.random();
        let bytes: [u8; 32] = std::array::from_fn(|_| random.index(256) as u8);
        let config = Config {
            cases: self.cases,
            failure_persistence: None,
            max_shrink_iters: MAX_SHRINKS,
            ..Config::default()
        };
        TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &bytes))
            .run(&(cases, any::<u64>().no_shrink()), |(case, seed)| {
                test(case, &mut Seed::new(seed).random())
            })
            .map_err(|error| Violation { law, detail: describe(error) })
    }

    /// Tests `law` on one fixed case.
    pub(crate) fn once(
        &self,
        law: &'static str,
        test: impl Fn(&mut Random) -> Outcome,
    ) -> Result<(), Violation> {
        self.at_most(1).for_all(law, Just(()), |(), random| test(random))
    }

    /// The same settings with fewer cases, for costly laws.
    pub(crate) fn at_most(&self, cases: u32) -> Self {
        self.clone().with_cases(self.cases.min(cases))
    }

    fn validate(&self) -> Result<(), Violation> {
        let positive = |value: f64| value > 0.0 && value.is_finite();
        if self.cases > 0 && positive(self.tolerance) && positive(self.step) {
            return Ok(());
        }
        Err(Violation {
            law: "the settings are valid",
            detail: format!("cases, tolerance and step must be finite and above 0 in {self:?}"),
        })
    }
}

fn describe<T: Debug>(error: TestError<(T, u64)>) -> String {
    match error {
        // A law that draws only a seed has no case to show.
        TestError::Fail(reason, _) if size_of::<T>() == 0 => reason.to_string(),
        TestError::Fail(reason, (case, _)) => format!("{reason}; the case is {case:?}"),
        TestError::Abort(reason) => reason.to_string(),
    }
}

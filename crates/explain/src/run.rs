//! From data and a dictionary to a verdict.

use std::collections::HashSet;

use levelset_core::batch::check_finite;
use levelset_core::{Context, Error, Event, Matrix, Result, Setting, View, message};

use crate::design::Design;
use crate::dictionary::checked_values;
use crate::dimension::{Scale, check_rows};
use crate::global::{GlobalFit, without};
use crate::scene::Scene;
use crate::screen::Screen;
use crate::target::Target;
use crate::vote::{Vote, Voter};
use crate::{
    Answer, Candidate, Dictionary, DimensionSource, Embedded, Evidence, Explainer, Explanation,
    Findings, Omission, PathPoint, Selected, Verdict, evidence, survey, time,
};

pub(crate) const MOST_FUNCTIONS: usize = 20_000;
/// A further function is worth having if it predicts this share of the variance.
const WORTHWHILE: f64 = 0.02;
/// A torsion with this deviation, in radians, accounts for part of a molecule's motion.
const TURNING: f64 = 0.5;
const GOOD_LOCAL_FIT: f64 = 0.5;
/// With fewer stretches of rows that have lost their memory of each other, nothing counts as explained.
pub const FEWEST_STRETCHES: usize = 20;
/// Below this global fit, nothing is explained. The best of many useless functions reaches a few percent.
pub(crate) const NEGLIGIBLE_FIT: f64 = 0.12;

impl Explainer {
    /// TSLasso: selects the functions whose gradients span the data's tangent spaces.
    ///
    /// # Errors
    /// If a setting is out of range, the data or a function is not finite, or there are too few rows.
    pub fn tslasso(
        &self,
        data: View,
        dictionary: &dyn Dictionary,
        cx: &Context,
    ) -> Result<Explanation> {
        self.run(data.view(), None, dictionary, cx)
    }

    /// ManifoldLasso: selects the functions whose gradients span those of an embedding.
    ///
    /// # Errors
    /// As [`tslasso`](Self::tslasso), or if the embedding does not match the data.
    pub fn manifold_lasso(
        &self,
        data: View,
        embedding: Embedded,
        dictionary: &dyn Dictionary,
        cx: &Context,
    ) -> Result<Explanation> {
        self.run(data.view(), Some(embedding), dictionary, cx)
    }

    fn run(
        &self,
        data: View,
        embedded: Option<Embedded>,
        dictionary: &dyn Dictionary,
        cx: &Context,
    ) -> Result<Explanation> {
        self.check()?;
        check_functions(dictionary)?;
        check_finite("the data", data)?;
        check_rows(data.nrows(), 0)?;
        let (functions, motions) = (dictionary.functions(), dictionary.motions());
        let given = self.intrinsic_dim.map(|dim| (dim, DimensionSource::Given));
        let known = given.or(motions.map(|count| (count, DimensionSource::Motions)));
        let mut findings =
            Findings { dictionary_size: functions.len(), converged: true, ..Findings::default() };
        if let Some(lag) = self.lag {
            if matches!(embedded, Some(Embedded::Coordinates(_) | Embedded::Model(_))) {
                return Err(Error::input(message![
                    "with ",
                    Setting::new("lag"),
                    " the slow coordinates are explained; leave out ",
                    Setting::new("embedding")
                ]));
            }
            return self.slowest(data, lag, dictionary, findings, cx);
        }
        if functions.is_empty() || known.is_some_and(|(dim, _)| dim == 0) {
            (findings.intrinsic_dim, findings.dimension_source) = known.unwrap_or_default();
            findings.verdict = if motions == Some(0) { Verdict::NoRotor } else { Verdict::Nothing };
            let values = Matrix::zeros((data.nrows(), 0));
            return Ok(Explanation { values, embedding: None, findings });
        }

        if let Some((dim, source @ DimensionSource::Motions)) = known
            && !survey::can_resolve(data.nrows(), dim)
        {
            findings = Findings { intrinsic_dim: dim, dimension_source: source, ..findings };
            return self.survey(data, embedded, dictionary, findings, cx);
        }

        cx.step(Event::new("finding tangent spaces", 0, self.draws * self.n_points))?;
        let mut scene = Scene::new(data.view(), self.standardize, cx)?;
        let find = |scene: &Scene, known| Scale::find(scene, known, motions.is_some(), self, cx);
        let mut scale = find(&scene, known)?;
        let target = embedded.map(|it| Target::new(it, data, scale.dim, cx)).transpose()?;
        let complete = target.as_ref().map(Target::complete_rows);
        if let Some(rows) = complete.filter(|rows| rows.len() < data.nrows()) {
            if rows.is_empty() {
                return Err(Error::input("every row of the embedding lacks a coordinate"));
            }
            scene = scene.restricted(rows, cx)?;
            scale = find(&scene, Some((scale.dim, scale.source)))?;
        }
        let n_points = self.n_points.min(scene.len() / 2);
        let centres = self.seed.split(0).random().distinct(scene.len(), self.draws * n_points);
        let (design, screen) = loop {
            let design = Design::new(&scene, &scale, &centres, dictionary, target.as_ref(), cx)?;
            let rules = (self.screen, motions.is_some_and(|count| count >= scale.dim));
            let screen = Screen::new(&scene, dictionary, &design, rules, self.seed.split(1), cx)?;
            // Rotors that turn as one were counted apart.
            let are_geared = (1..scale.dim).contains(&screen.kept.len())
                && functions.iter().filter(|function| !function.stiff).count() >= scale.dim;
            if scale.source != DimensionSource::Motions || !are_geared {
                break (design, screen);
            }
            scale = find(&scene, Some((screen.kept.len(), scale.source)))?;
        };

        let name = |j: usize| functions[j].name.clone();
        let omission = |&(j, reason, leader): &(_, _, Option<usize>)| Omission {
            name: name(j),
            reason,
            copy_of: leader.map(name),
        };
        findings = Findings {
            intrinsic_dim: scale.dim,
            dimension_source: scale.source,
            local_spectrum: scale.spectrum,
            n_neighbors: scale.neighbors,
            n_points,
            memory: self
                .restarts
                .as_ref()
                .and_then(|_| time::memory(scene.points.view(), self.seed.split(4))),
            omitted: screen.omitted.iter().map(omission).collect(),
            ..findings
        };
        if !screen.kept.is_empty() {
            let given = target.as_ref().filter(|target| target.is_given);
            let global = GlobalFit::new(
                &scene,
                dictionary,
                given,
                (design.noise, findings.memory),
                self.seed.split(2),
                cx,
            )?;
            let (design, kept) = (&design, &screen.kept[..]);
            let voter = Voter {
                settings: self,
                design,
                global: &global,
                functions,
                kept,
                varying: &screen.varying,
                n_points,
                cx,
            };
            let has_embedding = target.is_some();
            let judge = Judge {
                voter,
                dictionary,
                data,
                screen: &screen,
                given,
                has_embedding,
                memory: findings.memory.unwrap_or(1),
            };
            judge.conclude(&mut findings)?;
        }
        let rows: Vec<usize> = (0..data.nrows()).collect();
        let set: Vec<usize> = findings.selected.iter().map(|function| function.index).collect();
        let values = checked_values(dictionary, data, &rows, &set, cx)?;
        Ok(Explanation { values, embedding: target.map(|target| target.coordinates), findings })
    }
}

fn check_functions(dictionary: &dyn Dictionary) -> Result<()> {
    let (functions, mut names) = (dictionary.functions(), HashSet::new());
    if functions.len() > MOST_FUNCTIONS {
        let expected = format!("at most {MOST_FUNCTIONS}");
        return Err(Error::parameter("the size of the dictionary", functions.len(), expected));
    }
    for function in functions {
        let name = &function.name;
        if !names.insert(name) {
            return Err(Error::input(format!(
                "the dictionary has two functions called '{name}'; remove or rename one"
            )));
        }
        if let Some(period) =
            function.period.filter(|&period| !(period.is_normal() && period > 0.0))
        {
            return Err(Error::parameter(format!("the period of '{name}'"), period, "positive"));
        }
    }
    Ok(())
}

struct Judge<'a> {
    voter: Voter<'a>,
    dictionary: &'a dyn Dictionary,
    data: View<'a>,
    screen: &'a Screen,
    given: Option<&'a Target<'a>>,
    has_embedding: bool,
    memory: usize,
}

struct Trial {
    sought: usize,
    vote: Vote,
    evidence: Evidence,
    contributions: Vec<f64>,
    verdict: Verdict,
}

impl Judge<'_> {
    fn name(&self, j: usize) -> String {
        self.dictionary.functions()[j].name.clone()
    }

    fn trial(&self, sought: usize) -> Result<Trial> {
        let Voter { design, global, kept, cx, .. } = self.voter;
        let vote = self.voter.vote(sought.min(kept.len()))?;
        let set = vote.winner();
        let mut evidence = Evidence { attainable_fit: 1.0 - global.floor, ..Evidence::default() };
        if set.is_empty() {
            let (contributions, verdict) = Default::default();
            return Ok(Trial { sought, vote, evidence, contributions, verdict });
        }
        let error = global.error(set)?;
        let lost = set.iter().map(|&j| Ok(global.error(&without(set, j))? - error));
        let contributions: Vec<f64> = lost.collect::<Result<_>>()?;
        let count = set.len() as f64;
        let factor = if self.has_embedding { count.sqrt() } else { count };
        evidence.global_fit = 1.0 - error;
        evidence.local_fit =
            evidence::local_fit(design, (self.dictionary, self.data), set, self.given, cx)?;
        (evidence.rank, evidence.full_rank_share) = evidence::rank(design, set);
        evidence.incoherence = evidence::incoherence(design, set, &vote.offered, factor);
        evidence.rivals_tried = vote.rivals.iter().filter(|j| !set.contains(j)).count();

        let share = evidence.global_fit / evidence.attainable_fit.max(f64::MIN_POSITIVE);
        let predicts = global.predicts(error) && share >= 0.5;
        // One pass along a path is a curve, which any function that keeps changing seems to explain.
        let returns = self.memory == 1 || self.data.nrows() >= FEWEST_STRETCHES * self.memory;
        let fits_locally = evidence.local_fit >= GOOD_LOCAL_FIT;
        // Noise may hide the local fit. Each function must then earn its place in the global one.
        let all_count = contributions.iter().all(|&lost| lost >= 0.1 * error);
        let is_whole =
            set.len() >= sought && evidence.rank == set.len().min(design.gradients.dim().2);
        let turns = |&j: &usize| {
            let is_torsion =
                self.dictionary.functions()[j].atoms.as_ref().is_some_and(|it| it.len() == 4);
            self.dictionary.functions()[j].is_motion
                || (is_torsion && self.screen.spreads[j] > TURNING)
        };
        // Among many rotors, no sample is dense enough for either fit.
        let moves = self.given.is_none() && set.iter().all(turns);
        let verdict = if returns && predicts && is_whole && (fits_locally || all_count) {
            Verdict::Explained
        } else if evidence.global_fit >= NEGLIGIBLE_FIT || fits_locally || moves {
            Verdict::Partial
        } else {
            Verdict::Nothing
        };
        Ok(Trial { sought, vote, evidence, contributions, verdict })
    }

    /// A given embedding may need more functions than it has directions, as a·b needs a and b.
    fn best_trial(&self, dim: usize) -> Result<Trial> {
        let Voter { settings, design, kept, .. } = self.voter;
        if settings.n_functions.is_some() || self.given.is_none() {
            return self.trial(settings.n_functions.unwrap_or(dim));
        }
        let mut best = self.trial(design.response_rank())?;
        for sought in best.sought + 1..=dim.min(kept.len()) {
            if best.verdict == Verdict::Explained {
                break;
            }
            let next = self.trial(sought)?;
            if next.evidence.global_fit > best.evidence.global_fit + WORTHWHILE {
                best = next;
            } else if sought > best.sought + 1 {
                break;
            }
        }
        Ok(best)
    }

    fn selected(&self, trial: &Trial) -> Result<Vec<Selected>> {
        let Voter { settings, design, cx, .. } = self.voter;
        let set = trial.vote.winner();
        let loadings =
            self.has_embedding.then(|| evidence::loadings(design, set, cx)).transpose()?;
        let one = |(at, &index): (usize, &usize)| {
            let function = &self.dictionary.functions()[index];
            let copies = self.screen.omitted.iter().filter(|omitted| omitted.2 == Some(index));
            let alternatives = match trial.verdict {
                Verdict::Explained => {
                    self.voter.refiner(&trial.vote.rivals).equivalents(set, index)?
                }
                _ => Vec::new(),
            };
            Ok(Selected {
                name: function.name.clone(),
                index,
                frequency: trial.vote.draws_with(index) as f64 / settings.draws as f64,
                atoms: function.atoms.clone(),
                period: function.period,
                contribution: trial.contributions[at],
                copies: copies.map(|omitted| self.name(omitted.0)).collect(),
                alternatives: alternatives.into_iter().map(|j| self.name(j)).collect(),
                loadings: loadings.as_ref().map_or_else(Vec::new, |all| all.row(at).to_vec()),
                time_scale: None,
            })
        };
        set.iter().enumerate().map(one).collect()
    }

    fn conclude(&self, findings: &mut Findings) -> Result<()> {
        let Voter { settings, global, kept, .. } = self.voter;
        let mut trial = self.best_trial(findings.intrinsic_dim)?;
        if trial.verdict != Verdict::Nothing {
            findings.selected = self.selected(&trial)?;
        }
        let vote = &trial.vote;
        if trial.verdict == Verdict::Explained {
            let is_alone = |one: &Selected| one.copies.is_empty() && one.alternatives.is_empty();
            findings.unique = Some(findings.selected.iter().all(is_alone));
        } else {
            let added = global.extended(vote.winner(), &vote.rivals)?.into_iter();
            let best = added.min_by(|a, b| a.1.total_cmp(&b.1));
            trial.evidence.best_addition = best
                .map(|(j, error)| (self.name(j), 1.0 - error))
                .filter(|(_, fit)| *fit > trial.evidence.global_fit + WORTHWHILE);
        }
        let answers = vote.answers.iter().map(|&(ref set, [draws, lasso_draws])| Answer {
            functions: set.iter().map(|&j| self.name(j)).collect(),
            draws,
            lasso_draws,
        });
        let candidates = kept.iter().map(|&j| Candidate {
            name: self.name(j),
            frequency: vote.draws_with(j) as f64 / settings.draws as f64,
            spread: self.screen.spreads[j],
        });
        let path = vote.first.path.iter().map(|at| PathPoint {
            penalty: at.penalty / vote.first.path[0].penalty,
            norms: at
                .support()
                .into_iter()
                .map(|j| (self.name(vote.offered[j]), at.norms[j]))
                .collect(),
        });
        (findings.answers, findings.candidates) = (answers.collect(), candidates.collect());
        (findings.path, findings.converged) = (path.collect(), vote.converged);
        findings.offered = vote.offered.len();
        (findings.draws, findings.n_functions) = (settings.draws, trial.sought);
        (findings.verdict, findings.evidence) = (trial.verdict, Some(trial.evidence));
        Ok(())
    }
}

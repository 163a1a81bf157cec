//! Runs the library on its own threads, with the GIL released.
//!
//! The calling thread stays free to see signals, show progress and call Python models. So a model is
//! never entered twice at once, and runs under its caller's own thread-local settings.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use levelset::{BackendKind, Context, Error, Event, Observer, Result};
use levelset_core::{Setting, Suggested};
use pyo3::prelude::*;

use crate::value_error;

const POLL: Duration = Duration::from_millis(50);
const MAX_THREADS: usize = 1024;

type Call = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

enum Message {
    Call(Call),
    Done,
}

thread_local! {
    /// On each thread of a pool, the way to the Python thread that started it.
    static CALLER: OnceCell<Sender<Message>> = const { OnceCell::new() };
}

/// Runs `call` on the Python thread. An exception cancels the work, and is raised from there.
pub fn on_caller<T: Send + 'static>(
    call: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
) -> Result<T> {
    let (reply, answer) = channel();
    let call: Call = Box::new(move |py| call(py).map(|value| drop(reply.send(value))));
    CALLER.with(|caller| caller.get().map(|caller| drop(caller.send(Message::Call(call)))));
    answer.recv().map_err(|_| Error::Cancelled)
}

/// Says that the work is over, after a panic too.
struct Finish(Sender<Message>);

impl Drop for Finish {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Done);
    }
}

/// The last event, until it is shown.
#[derive(Default)]
struct Latest(Mutex<Option<(String, usize, usize)>>);

impl Latest {
    fn replace(&self, event: Option<(String, usize, usize)>) -> Option<(String, usize, usize)> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), event)
    }
}

impl Observer for Latest {
    fn on_event(&self, event: &Event<'_>) {
        self.replace(Some((event.stage.to_owned(), event.done, event.total)));
    }
}

/// The numbers that errors give the rows, which may be only some of the caller's.
#[derive(FromPyObject)]
enum Numbering {
    From(usize),
    Listed(Vec<usize>),
}

impl Numbering {
    fn of(&self, row: usize) -> usize {
        match self {
            Self::From(first) => first + row,
            Self::Listed(rows) => rows.get(row).copied().unwrap_or(row),
        }
    }
}

#[pyclass(frozen, module = "levelset._native")]
pub struct Runner {
    threads: Option<NonZeroUsize>,
    backend: BackendKind,
    progress: Py<PyAny>,
    /// The caller's keyword for each option that it takes.
    keywords: HashMap<String, String>,
    numbering: Numbering,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(
        threads: Option<i64>,
        backend: &str,
        progress: Py<PyAny>,
        keywords: HashMap<String, String>,
        numbering: Numbering,
    ) -> PyResult<Self> {
        let count = |threads: i64| {
            let count = usize::try_from(threads).ok().filter(|&count| count <= MAX_THREADS);
            let expected = format!("from 1 to {MAX_THREADS}");
            count.and_then(NonZeroUsize::new).ok_or(Error::parameter("threads", threads, expected))
        };
        let names = BackendKind::ALL.iter().map(|kind| kind.backend().name());
        let place = names.clone().position(|name| name == backend).ok_or_else(|| {
            Error::parameter(
                "backend",
                backend,
                format!("one of {}", Vec::from_iter(names).join(", ")),
            )
        });
        Ok(Self {
            threads: threads.map(count).transpose().map_err(value_error)?,
            backend: BackendKind::ALL[place.map_err(value_error)?],
            progress,
            keywords,
            numbering,
        })
    }
}

impl Runner {
    /// A setting as the caller would write it, if the caller takes it.
    pub fn spell(&self, setting: &Setting) -> Option<String> {
        let keyword = self.keywords.get(&*setting.name)?;
        Some(match &setting.value {
            Suggested::Any => keyword.clone(),
            Suggested::Off => format!("{keyword}=False"),
            Suggested::Value(value)
                if value.parse::<f64>().is_ok() && !value.starts_with(char::is_alphabetic) =>
            {
                format!("{keyword}={value}")
            }
            Suggested::Value(value) => format!("{keyword}={value:?}"),
        })
    }

    /// The result of `work`. Each call has a pool of its own, which keeps `fork` and nested calls safe.
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Context) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (sender, messages) = channel();
        let finish = Finish(sender.clone());
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, usize::from))
            .start_handler(move |_| CALLER.with(|caller| drop(caller.set(sender.clone()))))
            .build()
            .map_err(value_error)?;
        let (cancel, latest) = (Arc::<AtomicBool>::default(), Arc::<Latest>::default());
        let cx = Context::new(self.backend.backend())
            .with_cancel_flag(cancel.clone())
            .with_observer(latest.clone());
        let mut result = Err(Error::Cancelled);
        py.detach(|| {
            pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    let _finish = finish;
                    result = work(&cx);
                });
                self.serve(messages, &cancel, &latest)
            })
        })?;
        result.map_err(|error| {
            let error = error.renumbered(&|row| self.numbering.of(row));
            value_error(error.message().spelled(&|setting| self.spell(setting)))
        })
    }

    /// Waits on the work until it is done, or until an exception has cancelled it.
    fn serve(
        &self,
        messages: Receiver<Message>,
        cancel: &AtomicBool,
        latest: &Latest,
    ) -> PyResult<()> {
        loop {
            let call = match messages.recv_timeout(POLL) {
                Ok(Message::Done) => return Ok(()),
                Ok(Message::Call(call)) => Some(call),
                Err(_) => None,
            };
            Python::attach(|py| {
                call.map_or(Ok(()), |call| call(py))?;
                py.check_signals()?;
                latest
                    .replace(None)
                    .map_or(Ok(()), |event| self.progress.call1(py, event).map(drop))
            })
            .inspect_err(|_| cancel.store(true, Ordering::Relaxed))?;
        }
    }
}

//! Each method from data to factors, on each backend.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use levelset::disentangle::{Aux2samp, Disentangler, Method};
use levelset::{BackendKind, Context};
use levelset_benches::paired_networks;

fn pipeline(criterion: &mut Criterion) {
    let (x, tasks) = paired_networks(3000).expect("the networks are valid");
    let paper = Aux2samp::default().with_pairs(1000).with_steps(500);
    let mut group = criterion.benchmark_group("pipeline");
    group
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(3));
    for (name, method) in [("joint", Method::Joint), ("paper", Method::Paper)] {
        let settings = Disentangler::default().with_method(method).with_paper(paper.clone());
        for kind in BackendKind::ALL {
            let cx = Context::new(kind.backend());
            group.bench_function(BenchmarkId::new(name, cx.backend().name()), |bencher| {
                bencher.iter(|| settings.fit(x.view(), &tasks, &cx).expect("the fit succeeds"));
            });
        }
    }
    group.finish();
}

criterion_group!(benches, pipeline);
criterion_main!(benches);

//! The real libraries do what their presets say.

use crate::{assert_found, real_tests};
use stampede_sim::secs;
use stampede_sim::strategy::Span;

fn preset(name: &str) -> stampede_sim::Preset {
    name.parse().unwrap()
}

real_tests! {
    dogpile { assert_found("dogpile", preset("dogpile"), |parts| parts.stale_for = Span::Percent(100.0)); }
    rails { assert_found("rails", preset("rails"), |_| {}); }
    symfony { assert_found("symfony", preset("symfony"), |_| {}); }
    go { assert_found("go", preset("singleflight"), |_| {}); }
    caffeine { assert_found("caffeine", preset("caffeine"), |_| {}); }
    bentocache { assert_found("bentocache", preset("bentocache"), |_| {}); }
    nginx {
        // It keeps an entry for longer than the probe waits.
        assert_found("nginx", preset("nginx"), |parts| parts.stale_for = secs(12).into());
    }
}

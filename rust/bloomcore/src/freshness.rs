//! Estimates how often a page changes, and from that when it should be visited again.
//!
//! A page's history is a list of seconds: alternately a time without change and an interval that held one.
//! It ends with a time without change.

const CHANGES_KEPT: usize = 24;
/// A page that changes too fast to be kept fresh is visited once in this many minimum intervals.
const FAST_PAGE_INTERVALS: f64 = 4.0;
/// The shortest interval that the formula in `interval` gives, in units of what a visit must gain.
const INTERVAL_SCALE: f64 = 3.35;

/// Returns a history with one more visit, which came `elapsed` seconds after the last.
pub fn after_visit(mut history: Vec<f64>, elapsed: f64, has_changed: bool) -> Vec<f64> {
    if has_changed {
        history.extend([elapsed.max(1e-3), 0.0]);
        history.drain(..history.len().saturating_sub(2 * CHANGES_KEPT + 1));
    } else if let Some(quiet) = history.last_mut() {
        *quiet += elapsed.max(0.0);
    }
    history
}

/// Returns when a page is next due. A seed is never visited less often because it changes fast, since it
/// leads to the new pages.
pub fn due_at(visited_at: f64, history: &[f64], depth: u32, minimum: f64, maximum: f64) -> f64 {
    let minimum = minimum.min(maximum);
    if depth == 0 && change_rate(history).unwrap_or(0.0) * minimum >= 1.0 {
        return visited_at + minimum;
    }
    visited_at + interval(history, minimum, maximum)
}

/// Returns the most likely number of changes a second, given that a visit shows only whether there was any.
///
/// This is Cho and Garcia-Molina's estimator for a Poisson process with irregular visits. Half a change and
/// a quarter of an interval without one are added, so that it is finite if no visit or every visit found one.
pub fn change_rate(history: &[f64]) -> Option<f64> {
    let mut quiet: f64 = history.iter().step_by(2).sum();
    let changed = || history.iter().copied().skip(1).step_by(2);
    let Some(shortest) = changed().reduce(f64::min) else {
        return (quiet > 0.0).then(|| 0.5 / quiet);
    };
    quiet += 0.25 * shortest;
    let mut low = 0.5 / (quiet + changed().sum::<f64>());
    let mut high = (changed().count() as f64 + 0.5) / quiet;
    while high > 1.05 * low && high.is_finite() {
        let guess = (low * high).sqrt();
        let gains: f64 = changed().map(|span| span / (guess * span).min(50.0).exp_m1()).sum();
        if 0.5 / guess + gains > quiet {
            low = guess;
        } else {
            high = guess;
        }
    }
    Some((low * high).sqrt())
}

/// Returns the time to the next visit, chosen so that every visit gains the same time of freshness.
///
/// At rate r, one more visit among visits that are t apart gains (1 - e^-x (1 + x)) / r, where x = rt. So a
/// slow page is visited at about the square root of its rate, and one that goes stale at once less often.
pub fn interval(history: &[f64], minimum: f64, maximum: f64) -> f64 {
    let Some(rate) = change_rate(history) else {
        return (2.0 * minimum).min(maximum);
    };
    let gain = rate * minimum / INTERVAL_SCALE;
    if gain >= 1.0 {
        return (FAST_PAGE_INTERVALS * minimum).min(maximum);
    }
    // Newton's method solves the formula for x.
    let mut x = (2.0 * gain).sqrt();
    for _ in 0..4 {
        x -= (x - x.ln_1p() + (-gain).ln_1p()) * (1.0 + x) / x;
    }
    (x / rate).min(maximum).max(minimum)
}

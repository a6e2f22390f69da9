//! The figures and the goals, as two Markdown tables.

use std::fmt;

use crate::measure::Samples;

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub struct Table {
    figures: Vec<String>,
    goals: Vec<String>,
    latest_work: String,
}

impl Table {
    /// How one contender did at some work.
    pub fn figure(&mut self, work: &str, who: &str, samples: &Samples, unit: &str) {
        let shown = if work == self.latest_work { "" } else { work };
        let (least, most) = samples.range();
        let [median, least, most] = [samples.median(), least, most].map(rounded);
        let row = format!("| {shown} | {who} | {median} {unit} | {least} to {most} |");
        self.figures.push(row);
        self.latest_work = work.to_owned();
    }

    /// What clivet reached. The unit of a ratio is `x`.
    pub fn goal(&mut self, what: &str, reached: f64, goal: Goal, unit: &str) {
        let (goal, met) = match goal {
            Goal::AtLeast(least) => (format!("at least {least}"), reached >= least),
            Goal::AtMost(most) => (format!("at most {most}"), reached <= most),
        };
        let space = if unit == "x" { "" } else { " " };
        let (reached, met) = (rounded(reached), if met { "yes" } else { "**no**" });
        let row = format!("| {what} | {goal}{space}{unit} | {reached}{space}{unit} | {met} |");
        self.goals.push(row);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "| Measure | Goal | Reached | Met |\n|---|---|---|---|")?;
        writeln!(out, "{}\n", self.goals.join("\n"))?;
        writeln!(out, "| Work | Who | Median | Range |\n|---|---|---|---|")?;
        writeln!(out, "{}", self.figures.join("\n"))
    }
}

/// To three significant digits, or to a whole number if that is more.
fn rounded(figure: f64) -> String {
    let decimals = (2.0 - figure.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{figure:.decimals$}")
}

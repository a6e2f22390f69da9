//! What the placeholders of one case stand for, with the scratch folder and the device behind them.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::net::SocketAddr;

use clivet_simulator::{Script, Simulator};
use clivet_suites::Form;
use clivet_suites::assertion::{Operand, Operator, Order, SelectTest, Selection};
use clivet_suites::placeholder::{self, Builtin, as_text};
use clivet_suites::step::Values;
use serde_json::Value;

use super::context::Context;
use super::script;
use super::stop::Stop;
use crate::process::port::Port;
use crate::process::scratch::Scratch;

pub struct Scope<'a> {
    pub context: Context<'a>,
    /// Already expanded, or captured. Neither kind is expanded again.
    pub values: HashMap<String, Value>,
    /// Markers and ports, made on first use.
    made: RefCell<HashMap<String, String>>,
    ports: RefCell<Vec<Port>>,
    /// A script may name its own device, so the address exists before the device does.
    reserved: RefCell<Option<clivet_simulator::Reserved>>,
    addresses: OnceCell<(SocketAddr, String, String)>,
    shared_script: Option<Script>,
    pub simulator: Option<Simulator>,
    pub scratch: Option<Scratch>,
}

impl<'a> Scope<'a> {
    pub fn new(context: Context<'a>) -> Self {
        let (values, made, ports, reserved, addresses) = Default::default();
        Self {
            context,
            values,
            made,
            ports,
            reserved,
            addresses,
            shared_script: None,
            simulator: None,
            scratch: None,
        }
    }

    pub fn scratch(&self) -> Result<&Scratch, Stop> {
        self.scratch.as_ref().ok_or_else(|| {
            Stop::Inconclusive("this needs a scratch folder, which `check` does not make".into())
        })
    }

    /// Adds a `with` table. A nested table also gives dotted names.
    pub fn define(&mut self, with: &Values) -> Result<(), Stop> {
        let expanded = with
            .iter()
            .map(|(name, value)| Ok((name.clone(), self.value(value)?)));
        let mut pending = expanded.collect::<Result<Vec<_>, Stop>>()?;
        while let Some((name, value)) = pending.pop() {
            pending.extend(
                value
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(key, inner)| (format!("{name}.{key}"), inner.clone())),
            );
            self.values.insert(name, value);
        }
        Ok(())
    }

    /// Starts the simulator, if the case, its contract or the command line has a script for it.
    pub fn start_simulator(&mut self) -> Result<(), Stop> {
        let Context { plan, case, .. } = self.context;
        let of_contract = plan
            .suite
            .contract
            .sim
            .as_ref()
            .map(|script| self.script(script));
        let of_options = plan
            .options
            .sim
            .as_ref()
            .map(|script| self.users_script(script));
        self.shared_script = of_contract
            .transpose()?
            .into_iter()
            .chain(of_options.transpose()?)
            .reduce(script::layered);
        let own = case
            .sim
            .as_ref()
            .map(|script| self.script(script))
            .transpose()?;
        self.start(
            self.shared_script
                .clone()
                .into_iter()
                .chain(own)
                .reduce(script::layered),
        )
    }

    /// Applies a step's script. Without one, starts the simulator only if something has named it.
    pub fn change_simulator(&mut self, change: Option<&Script>) -> Result<(), Stop> {
        match (
            &self.simulator,
            change.map(|script| self.script(script)).transpose()?,
        ) {
            (None, script) => self.start(script),
            (Some(_), None) => Ok(()),
            (Some(simulator), Some(change)) => {
                let change = self.shared_script.iter().fold(change, |change, shared| {
                    script::with_lists_of(shared, change)
                });
                simulator.change(change).map_err(bad_script)
            }
        }
    }

    fn start(&mut self, mut script: Option<Script>) -> Result<(), Stop> {
        if let Some(script) = &mut script {
            self.addresses()?;
            // A recording is of real hosts, which the program would otherwise call.
            if script.recording.is_some() || script.replay.is_some() {
                script.intercept.get_or_insert(true);
            }
        }
        let started = self
            .reserved
            .take()
            .map(|reserved| reserved.start(script.unwrap_or_default()));
        self.simulator = started.transpose().map_err(bad_script)?;
        Ok(())
    }

    fn script(&self, script: &Script) -> Result<Script, Stop> {
        expand_script(script, |written| self.value(written))
    }

    fn users_script(&self, script: &Script) -> Result<Script, Stop> {
        let expand = |text: &str| self.users_text(text, |builtin| builtin.is_of_simulator());
        expand_script(script, |written| placeholder::map_texts(written, &expand))
    }

    /// A user's own text may be a script full of braces, so only the built-in placeholders that `expands` accepts are replaced.
    pub fn users_text(
        &self,
        text: &str,
        expands: impl Fn(Builtin<'_>) -> bool,
    ) -> Result<String, Stop> {
        let chosen = |name: &str| Builtin::named(name).is_some_and(&expands);
        placeholder::expand_only(text, chosen, |name| Ok(as_text(&self.lookup(name)?)))
    }

    /// The simulator's port, and those that the case was given to listen on.
    pub fn ports(&self) -> Vec<u16> {
        let given = self.ports.borrow();
        let of_simulator = self
            .simulator
            .as_ref()
            .map(|simulator| simulator.address().port());
        let given = given.iter().map(|port| port.number);
        given.chain(of_simulator).collect()
    }

    fn addresses(&self) -> Result<&(SocketAddr, String, String), Stop> {
        if let Some(addresses) = self.addresses.get() {
            return Ok(addresses);
        }
        let reserved = Simulator::reserve()
            .map_err(|error| Stop::Error(format!("the device could not start: {error}")))?;
        let addresses = (reserved.address(), reserved.url(), reserved.ws_url());
        self.reserved.replace(Some(reserved));
        Ok(self.addresses.get_or_init(|| addresses))
    }

    fn certificate(&self) -> Result<String, Stop> {
        self.addresses()?;
        let reserved = self.reserved.borrow();
        let of_running = || self.simulator.as_ref().map(Simulator::ca);
        match reserved
            .as_ref()
            .map(|reserved| reserved.ca())
            .or_else(of_running)
        {
            Some(Ok(path)) => Ok(path.display().to_string()),
            Some(Err(error)) => Err(Stop::Error(error.to_string())),
            None => Err(Stop::Error("the simulator did not start".into())),
        }
    }

    /// Puts each marker's placeholder in place of its value, which differs from run to run.
    pub fn with_markers_named(&self, text: String) -> String {
        let made = self.made.borrow();
        let markers = made.iter().filter(|(name, _)| name.starts_with("marker."));
        markers.fold(text, |text, (name, value)| {
            text.replace(value, &format!("<{}>", name.replace('.', " ")))
        })
    }

    fn builtin(&self, name: &str, builtin: Builtin) -> Result<String, Stop> {
        if let Some(made) = self.made.borrow().get(name) {
            return Ok(made.clone());
        }
        let remembered = |value: String| {
            self.made
                .borrow_mut()
                .entry(name.to_owned())
                .or_insert(value)
                .clone()
        };
        Ok(match builtin {
            Builtin::Dir => self.scratch()?.dir.display().to_string(),
            Builtin::Home => self.scratch()?.home.display().to_string(),
            Builtin::Port(_) => {
                let port = Port::claim().ok_or_else(|| Stop::Error("no port is free".into()))?;
                let number = port.number.to_string();
                self.ports.borrow_mut().push(port);
                remembered(number)
            }
            Builtin::Marker(_) => remembered(
                std::iter::repeat_with(fastrand::lowercase)
                    .take(16)
                    .collect(),
            ),
            Builtin::Filler(bytes) => "x".repeat(bytes),
            Builtin::SimAddress => self.addresses()?.0.to_string(),
            Builtin::SimPort => self.addresses()?.0.port().to_string(),
            Builtin::SimUrl => self.addresses()?.1.clone(),
            Builtin::SimHttps => format!("https://{}", self.addresses()?.0),
            Builtin::SimCa => self.certificate()?,
            Builtin::SimWs => self.addresses()?.2.clone(),
        })
    }

    /// A binding that a case can do without stands for an empty list.
    pub fn lookup(&self, name: &str) -> Result<Value, Stop> {
        if let Some(value) = self.values.get(name) {
            Ok(value.clone())
        } else if let Some((binding, _)) = self.context.plan.suite.contract.binding_of(name) {
            match self.context.bound(name) {
                Some(value) => self.value(value),
                None if binding == name => Ok(Value::Array(Vec::new())),
                None => Err(Stop::unbound(&[name])),
            }
        } else if let Some(builtin) = Builtin::named(name) {
            self.builtin(name, builtin).map(Value::String)
        } else {
            Err(Stop::Inconclusive(format!(
                "`{{{name}}}` has no value, as the step that captures it did not get that far"
            )))
        }
    }

    pub fn text(&self, text: &str) -> Result<String, Stop> {
        self.escaped(text, str::to_owned)
    }

    fn escaped(&self, text: &str, escape: fn(&str) -> String) -> Result<String, Stop> {
        placeholder::expand(text, |name| Ok(escape(&as_text(&self.lookup(name)?))))
    }

    /// A string that is one placeholder takes that value's type.
    pub fn value(&self, value: &Value) -> Result<Value, Stop> {
        match value {
            Value::String(text) => match placeholder::whole(text) {
                Some(name) => self.lookup(name),
                None => self.text(text).map(Value::String),
            },
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, member)| Ok((self.text(key)?, self.value(member)?)))
                .collect(),
            other => Ok(other.clone()),
        }
    }

    /// A path that is one placeholder is a bound JSONPath. Inside a path, a value stays one quoted name or literal.
    pub fn path(&self, path: &str) -> Result<String, Stop> {
        match placeholder::whole(path) {
            Some(_) => self.text(path),
            None => self.escaped(path, |text| text.replace('\\', "\\\\").replace('\'', "\\'")),
        }
    }

    pub fn selection(&self, selection: &Selection) -> Result<Selection, Stop> {
        let paths = selection
            .select
            .iter()
            .map(|path| self.path(path))
            .collect::<Result<_, _>>()?;
        Ok(Selection {
            select: Form::Long(paths),
            ..*selection
        })
    }

    pub fn test(&self, test: &SelectTest) -> Result<SelectTest, Stop> {
        let operand = |operand: &Operand| match operand {
            Operand::Literal(value) => self.value(value).map(Operand::Literal),
            Operand::Selection(selection) => self.selection(selection).map(Operand::Selection),
        };
        let bound = |bound: &Option<Operand>| bound.as_ref().map(operand).transpose();
        let operator = match &test.operator {
            Operator::Equals(other) => Operator::Equals(operand(other)?),
            Operator::Contains(other) => Operator::Contains(operand(other)?),
            Operator::Lacks(other) => Operator::Lacks(operand(other)?),
            Operator::SameSet(other) => Operator::SameSet(operand(other)?),
            Operator::Ordered(Order::As(other)) => Operator::Ordered(Order::As(operand(other)?)),
            Operator::Count { min, max } => Operator::Count {
                min: bound(min)?,
                max: bound(max)?,
            },
            Operator::Matches(pattern) => Operator::Matches(self.escaped(pattern, regex::escape)?),
            plain @ (Operator::Schema(_) | Operator::Ordered(_) | Operator::Absent) => {
                plain.clone()
            }
        };
        let mut ignore = Vec::new();
        for path in &test.ignore {
            match placeholder::whole(path)
                .map(|name| self.lookup(name))
                .transpose()?
            {
                Some(Value::Array(paths)) => ignore.extend(paths.iter().map(as_text)),
                _ => ignore.push(self.path(path)?),
            }
        }
        Ok(SelectTest {
            selection: self.selection(&test.selection)?,
            operator,
            ignore,
            rule: test.rule.clone(),
            ..*test
        })
    }
}

fn expand_script(
    script: &Script,
    expand: impl Fn(&Value) -> Result<Value, Stop>,
) -> Result<Script, Stop> {
    let written = serde_json::to_value(script).map_err(bad_script)?;
    let expanded: Script = serde_json::from_value(expand(&written)?).map_err(bad_script)?;
    Ok(expanded.with_unwritten_of(script))
}

fn bad_script(error: impl std::fmt::Display) -> Stop {
    Stop::Error(format!("the device's script: {error}"))
}
